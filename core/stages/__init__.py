"""The contract of each stage that plugins can provide."""
