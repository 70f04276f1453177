"""Editing a value in a form, for people who do not know JSON."""
