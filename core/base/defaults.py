"""The components that are used where none is named. No other module of core knows a component by its name."""

METHOD = "auto"
TUNING_METHOD = "tuned"
"""Stands in for a model that has a grid or a search among its settings."""
CONTROL_METHOD = "plain"
"""Trains a `model` on data `without` the source, the criteria, or both."""

RATING_BASELINE = "bias"
LIST_BASELINE = "popular"
DATED_LIST_BASELINE = "trending"
"""Joins the baselines, and is the gate's for lists, where models are given dates."""
BASELINES = ("ave", RATING_BASELINE, LIST_BASELINE)

COLD_EVALUATOR = "cold-start"
WARM_EVALUATOR = "holdout"
PUBLISHED_EVALUATOR = "fixed"
"""Reads exported splits back."""
TIMED_EVALUATORS = {"clock": {"name": "later", "users": "known"}, "order": {"name": "next"}}
"""The gate's, by what the data's times are."""

CONDITION_RERANKER = "where"
LIMIT_RERANKER = "at-most"
DIVERSITY_RERANKER = "diversity"
RATING_RERANKER = "by-rating"
"""These four carry out the rules that a query has fields for."""

RATING_METRIC = "rmse"
LIST_METRIC = "ndcg"
LIST_LENGTH = 10
METRICS = ("rmse", "mae", "auc", "precision", "recall", "f1", "ndcg", "hit")
"""What an evaluator measures if it names none, in the order of tables."""
LIST_DESCRIPTIONS = ("popularity", "coverage")
"""Measured whenever lists are."""
HEADLINE_METRICS = (RATING_METRIC, "mae", LIST_METRIC, "recall", "f1", "precision", "hit", "auc")
"""Verdicts and charts use the first rating metric and the first list metric of these that were measured."""
