"""Runs and their checkpoints: saving, storage, reading and comparing."""
