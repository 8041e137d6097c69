"""Factors and biases: scoring with them, folding newcomers in, and picking the best items."""

from tastebridge.core.scoring.biases import Biases, fit_biases

__all__ = ["Biases", "fit_biases"]
