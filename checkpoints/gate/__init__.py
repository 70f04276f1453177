"""Claims, results, reviews, decisions, deadlines and stops."""
