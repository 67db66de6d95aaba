"""The `mem` command. Its modules parse, call `Journal` and render."""
