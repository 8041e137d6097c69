"""A fitted model that speaks in ids: queries, answers and reasons."""
