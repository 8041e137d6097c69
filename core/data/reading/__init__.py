"""The one reader: ratings, pairs, id lists, titles and links, from files or from memory."""

from tastebridge.core.data.reading.history import HistoryFile, read_history
from tastebridge.core.data.reading.ids import clean_id, guard_formula, id_of
from tastebridge.core.data.reading.links import read_links
from tastebridge.core.data.reading.lists import read_ids, read_pairs, read_titles
from tastebridge.core.data.reading.ratings import read_ratings
from tastebridge.core.data.reading.records import IdColumn, RatingRecords
from tastebridge.core.data.reading.settings import RatingsFile, TableFile

__all__ = [
    "HistoryFile",
    "IdColumn",
    "RatingRecords",
    "RatingsFile",
    "TableFile",
    "clean_id",
    "guard_formula",
    "id_of",
    "read_history",
    "read_ids",
    "read_links",
    "read_pairs",
    "read_ratings",
    "read_titles",
]
