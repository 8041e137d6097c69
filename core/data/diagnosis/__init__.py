"""What can be said of a dataset before any training: facts, and signs of a mistake."""
