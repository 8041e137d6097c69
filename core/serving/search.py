"""Finds users and items by the words of a title or id, whatever their order, case, accents and punctuation.

The texts are Arrow arrays, whose functions pass over half a million titles in milliseconds and release the GIL.
"""

import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tastebridge.core.base.arrays import Mask, Rows
from tastebridge.core.base.errors import TastebridgeError, unknown
from tastebridge.core.data.ids import UNKNOWN, Ids, domain_places
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.multi_target import AnyModel
from tastebridge.core.serving.description import domains, first_target
from tastebridge.core.serving.replies import Body
from tastebridge.core.serving.schemas import ItemSearchQuery, SearchQuery

MAX_WORDS = 20
_LONGEST_WORD = 50
_ARTICLES = ("the", "a", "an")
# Unicode does not take these letters apart, but people type them so.
_SPELLINGS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "ς": "\u03c3", "&": " and "}
_EXACT, _FIRST_WORDS, _WHOLE_WORDS, _FIRST_LETTERS, _WORD_STARTS, _INSIDE, _HIDDEN_ID, _NO_MATCH = range(8)


def matching_users(fitted: AnyModel, model: AnyModel, query: SearchQuery) -> Body:
    """`model` is `fitted` with its fresh events. A user or item that only those have is found by its whole id."""
    first = first_target(fitted)
    domain = first.domain if query.domain is None and first.predictor.data.shared == "users" else query.domain
    users, fresh, text = fitted.within(domain).labels.users, model.within(domain).fresh, query.search.strip()
    found = _matches(users, np.zeros(len(users), np.int64), [np.array(users.unknown, int)], query)
    return _led_by(text, found, query.n) if fresh and text in fresh and text not in users else found


def _led_by(name: str, found: Body, n: int) -> Body:
    return {"matches": [{"id": name, "title": name}, *found["matches"]][:n]}


def matching_items(fitted: AnyModel, model: AnyModel, query: ItemSearchQuery) -> Body:
    first = first_target(fitted)
    known, asked = domains(first), query.domain or model.within(None).domain
    if (place := domain_places(list(known)).get(plain(asked))) is None:
        raise TastebridgeError(unknown("domain", asked, known))
    name, (ratings, ids) = list(known.items())[place]
    # A source has no filters of its own, but where it shares the targets' items it must not show what they deny.
    sharing = list(fitted.targets.values()) if first.predictor.data.shared == "items" else []
    deniers = [fitted.targets[name]] if name in fitted.targets else sharing
    denied = [rows for target in deniers for rows in target.labels.denied[:1]]
    found, text = _matches(ids, ratings.counts("items"), denied, query), query.search.strip()
    if (target := model.targets.get(name)) and (row := target.labels.items.rows([text])[0]) >= len(ids):
        return _led_by(text, found, query.n) if target.allowed()[row] else found
    return found


def _matches(ids: Ids, counts: Rows, denied: Sequence[Rows], query: SearchQuery) -> Body:
    """The closest matches first, and among equally close ones those with the highest `counts`."""
    text = query.search.strip()
    listable = np.ones(len(ids), bool)
    for rows in denied:
        listable[rows[rows >= 0]] = False
    tiers = _index_of(ids).tiers(text, listable) if text else np.full(len(ids), _EXACT)
    rows = np.flatnonzero(listable & (tiers != _NO_MATCH))
    # One number that orders by tier, count and row, so that only the best need sorting.
    keys = (tiers[rows] * (np.int64(counts.max()) + 1) + counts.max() - counts[rows]) * len(ids) + rows
    best = (np.sort(np.partition(keys, query.n)[: query.n] if len(keys) > query.n else keys) % len(ids)).tolist()
    own = int(ids.rows([text])[0])
    # The very id comes first if people see it. Behind a title it only keeps a place, so that it can be found.
    if own != UNKNOWN and listable[own] and ((is_shown := ids.title(own) == text) or tiers[own] == _HIDDEN_ID):
        best = [row for row in best if row != own]
        by_title = sum(tiers[row] < _HIDDEN_ID for row in best)
        best.insert(0 if is_shown else min(by_title, max(query.n - 1, 1)), own)
    return {"matches": [{"id": ids.names[row], "title": ids.title(row)} for row in best[: query.n]]}


def _folded(texts: Sequence[str]) -> pa.Array:
    """Each text as lower-case words without accents or apostrophes, with one space before and after every word."""
    folded = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKD"))
    folded = pc.replace_substring_regex(folded, r"[\x{300}-\x{36f}'\x{2019}]", "")
    for letter, spelling in _SPELLINGS.items():
        folded = pc.replace_substring(folded, letter, spelling)
    padded = pc.utf8_replace_slice(pc.utf8_replace_slice(folded, 0, 0, " "), 2**31, 2**31, " ")
    # A single space is left alone, which saves most of the replacements.
    return pc.replace_substring_regex(padded, r"[^\pL\pN\pM]{2,}|[^\pL\pN\pM ]", " ")


def _holding(texts: pa.Array, rows: Rows, patterns: Sequence[str]) -> Rows:
    """Those of `rows` whose texts match every one of the regular expressions."""
    for pattern in dict.fromkeys(patterns):
        if len(rows):
            some = texts if len(rows) == len(texts) else texts.take(rows)
            rows = rows[pc.match_substring_regex(some, pattern).to_numpy(zero_copy_only=False)]
    return rows


class _Index:
    """The texts of one catalogue, or of the users."""

    def __init__(self, ids: Ids) -> None:
        self._shown = _folded([*map(ids.title, range(len(ids)))] if ids.titles else ids.names)
        self._ids = pc.utf8_lower(pa.array(ids.names, pa.large_string()))

    def tiers(self, text: str, listable: Mask) -> Rows:
        """How closely each listable row matches, from _EXACT to _NO_MATCH."""
        tiers, every = np.full(len(listable), _NO_MATCH), np.arange(len(listable))
        in_id = pc.match_substring(self._ids, pc.utf8_lower(text).as_py())
        tiers[in_id.to_numpy(zero_copy_only=False)] = _HIDDEN_ID
        # They are only letters and digits, so they can stand in a regular expression.
        if not (words := _folded([text])[0].as_py().split()[:MAX_WORDS]):
            return tiers
        article = f"( ({'|'.join(_ARTICLES)}))?"
        phrase = " ".join(words[1:] if words[1:] and words[0] in _ARTICLES else words)

        def mark(tier: int, among: Rows, *patterns: str) -> Rows:
            tiers[rows := _holding(self._shown, among, patterns)] = tier
            return rows

        inside = mark(_INSIDE, every, *sorted(words, key=len, reverse=True))
        starts = mark(_WORD_STARTS, inside, *(f" {word}" for word in words))
        mark(_FIRST_LETTERS, starts, f"^{article} {phrase}")
        whole = mark(_WHOLE_WORDS, starts, *(f" {word} " for word in words))
        first = mark(_FIRST_WORDS, whole, f"^{article} {phrase} ")
        mark(_EXACT, first, rf"^{article} {phrase}{article}( \d{{4}})? $")  # As in `Matrix, The (1999)`.
        if not (listable & (tiers < _HIDDEN_ID)).any():
            # Failing all else, without the article and with spaces anywhere: `spiderman` for `Spider-Man`.
            mark(_INSIDE, every, *(" " + " ?".join(word[:_LONGEST_WORD]) for word in phrase.split()))
        return tiers


_INDEXES: WeakKeyDictionary[Ids, _Index] = WeakKeyDictionary()
_INDEXING = threading.Lock()


def _index_of(ids: Ids) -> _Index:
    """Made at the first search, once, though each letter that is typed meanwhile asks for it."""
    with _INDEXING:
        if ids not in _INDEXES:
            _INDEXES[ids] = _Index(ids)
        return _INDEXES[ids]
