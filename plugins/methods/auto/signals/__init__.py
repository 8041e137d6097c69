"""Features that `auto` adds to those of `graph`, where the data has times, event types, repeats or attributes."""
