"""Ratings as row numbers, and the ids that those numbers stand for."""
