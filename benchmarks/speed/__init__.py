"""Measure a Waypost of its own beside its peers. See `docs/performance.md`."""
