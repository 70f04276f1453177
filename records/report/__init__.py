"""The oversight report, with a module for each section. Only its service should call them."""
