"""The contract of each stage that plugins can provide, and what holds for every method and every evaluator."""
