"""Extractive text compression that preserves negations, numbers, names, dates and identifiers."""
