"""What every API route and every page shares."""
