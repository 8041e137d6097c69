"""Methods that only decide how another one is trained."""
