"""Topics: clusters of segments."""
