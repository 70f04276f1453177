"""Pure functions on what agents save: parsing, masking, diffs and conversations. No Django."""
