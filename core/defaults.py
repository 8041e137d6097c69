"""The components that are used where none is named. No other module of core knows a component by its name."""

METHOD = "auto"
TUNING_METHOD = "tuned"
"""Stands in for a model that has a grid or a search among its settings."""
CONTROL_METHOD = "plain"
"""Trains a `model` on data `without` the source, the criteria, or both."""

RATING_BASELINE = "bias"
LIST_BASELINE = "popular"
BASELINES = ("ave", RATING_BASELINE, LIST_BASELINE)

COLD_EVALUATOR = "cold-start"
WARM_EVALUATOR = "holdout"
