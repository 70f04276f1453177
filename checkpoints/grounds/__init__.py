"""The grounds for deciding on an action, read from its run and kept encrypted."""
