"""Answers to one question from the journal."""
