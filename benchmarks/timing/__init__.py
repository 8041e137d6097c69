"""The sections of speed.py. Each takes a `Bench` and gives the rows of a table."""
