"""What happened in a run, in a case or to a customer."""
