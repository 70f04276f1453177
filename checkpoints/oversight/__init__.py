"""Figures on reviews, and quality samples."""
