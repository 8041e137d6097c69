"""Reusing what has been trained or measured before."""
