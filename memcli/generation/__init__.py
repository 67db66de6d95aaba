"""Prompts, context windows and citations, shared by `chat` and `ask`."""
