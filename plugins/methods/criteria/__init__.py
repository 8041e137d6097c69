"""The multi-criteria paper's method, and the user CF under it."""
