"""Facts, in two passes: `claims` notes what each turn said, and `merge` resolves those claims into facts."""
