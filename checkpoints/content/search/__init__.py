"""What a search matches, and the filters that rule most runs out. See `docs/search.md`."""
