"""Segments of conversations, their compressed copies, and the cited lines that are selected from them."""
