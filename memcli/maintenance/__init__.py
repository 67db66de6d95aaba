"""Running passes, status, settings, backups and repair."""
