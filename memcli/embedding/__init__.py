"""The embeddings that recall searches."""
