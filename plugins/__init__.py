"""The built-in plugins. They register through entry points, as any other package would."""
