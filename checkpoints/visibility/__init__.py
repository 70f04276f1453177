"""What a caller may see: look-ups by id, masking, and the log of lists that were read."""
