"""Properties of a turn that several passes use: its importance, and whose statements it can contain."""
