"""The safety journal: what a recovery must not forget, kept in the seals folder."""
