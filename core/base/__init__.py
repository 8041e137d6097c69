"""What everything else is built on: errors, settings, components and their catalog, threads, packing."""
