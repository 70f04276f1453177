"""Run a new version of the agent on a replay's cases, without touching the world."""
