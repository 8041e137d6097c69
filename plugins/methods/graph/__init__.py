"""Ranking from the graph of who met what."""
