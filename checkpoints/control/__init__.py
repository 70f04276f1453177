"""Resume, finish, roll back and fork a run, or many at once."""
