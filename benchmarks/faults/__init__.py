"""Break a Waypost of its own while agents and reviewers use it. See `docs/faults.md`."""
