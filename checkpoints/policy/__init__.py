"""The rules that say how many people must approve an action."""
