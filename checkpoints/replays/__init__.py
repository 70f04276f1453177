"""Replays: past decisions put before a new version of the agent, and its sign-off."""
