"""Grids and searches over any setting."""
