"""Stored experiments as a page and as tables."""
