"""Prompt context: `block` formats memories within a token budget, and the other modules select its lines."""
