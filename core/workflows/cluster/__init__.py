"""Work spread over processes or machines."""
