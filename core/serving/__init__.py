"""The HTTP server. Its modules need the `serve` extra, except `start`."""
