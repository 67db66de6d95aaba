"""Local models, the language model adapter, and the bundled weights files."""
