"""Import parsed input as new turns and revisions; export and merge whole journals."""
