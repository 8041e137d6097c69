"""Factors, biases and trends: scoring with them, folding newcomers in, and picking the best items."""

from tastebridge.core.data.attributes import Attributes
from tastebridge.core.data.clock import DAY, has_order, is_clock, latest_time
from tastebridge.core.data.dataset import Extra
from tastebridge.core.data.events import Events
from tastebridge.core.scoring.attribute_features import AttributeEncoder
from tastebridge.core.scoring.biases import Biases, fit_biases
from tastebridge.core.scoring.candidates import Candidates
from tastebridge.core.scoring.erasure import Erasure
from tastebridge.core.scoring.fresh_counts import FreshCounts
from tastebridge.core.scoring.item_space import support
from tastebridge.core.scoring.rated_vectors import RatedVectors
from tastebridge.core.scoring.top_n import TopLists
from tastebridge.core.scoring.trends import decayed_counts, decayed_counts_by, trend_of, up_to, without_bursts

__all__ = [
    "DAY",
    "AttributeEncoder",
    "Attributes",
    "Biases",
    "Candidates",
    "Erasure",
    "Events",
    "Extra",
    "FreshCounts",
    "RatedVectors",
    "TopLists",
    "decayed_counts",
    "decayed_counts_by",
    "fit_biases",
    "has_order",
    "is_clock",
    "latest_time",
    "support",
    "trend_of",
    "up_to",
    "without_bursts",
]
