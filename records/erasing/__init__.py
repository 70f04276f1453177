"""The code that erases data. `records.services` decides whether an erasure is allowed."""
