"""Backup and recovery. `recovering` and `taking` are the ways in."""
