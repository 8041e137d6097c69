"""The default method, which blends the others as validation suggests."""
