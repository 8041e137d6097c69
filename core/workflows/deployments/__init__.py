"""Versions of a model that are put to use."""
