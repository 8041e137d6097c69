"""Public rating data."""
