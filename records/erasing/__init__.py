"""The destroying itself. Whether it is allowed is for `records.services` to decide."""
