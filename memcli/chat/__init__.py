"""Chat with a language model that uses the journal as its memory."""
