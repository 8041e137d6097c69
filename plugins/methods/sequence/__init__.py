"""Ranking from the order of a history."""
