"""Manual changes: edit, forget, pin, erase and undo."""
