"""What commands share: options, notes and progress on stderr, rows on stdout."""
