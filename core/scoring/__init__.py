"""Factors and biases: scoring with them, folding newcomers in, and picking the best items."""

from tastebridge.core.data.clock import is_clock
from tastebridge.core.scoring.biases import Biases, fit_biases
from tastebridge.core.scoring.candidates import Candidates
from tastebridge.core.scoring.trends import trend_of

__all__ = ["Biases", "Candidates", "fit_biases", "is_clock", "trend_of"]
