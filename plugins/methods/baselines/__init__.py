"""Methods that use the target alone, for others to beat."""
