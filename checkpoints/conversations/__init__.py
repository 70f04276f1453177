"""A run's conversation across its checkpoints. Start at `services.transcripts`."""
