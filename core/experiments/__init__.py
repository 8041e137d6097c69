"""Splitting, measuring and comparing."""
