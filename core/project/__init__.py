"""The registry, and the work that it describes."""
