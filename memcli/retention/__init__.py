"""The strength of memories, and the decay of their retention."""
