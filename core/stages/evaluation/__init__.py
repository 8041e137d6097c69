"""What an evaluator works with: splits, predictions and measures."""
