"""A history that gives titles, as film and book sites export them, in a model's ids."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tastebridge.core.base.plurals import counted
from tastebridge.core.data.ids import Ids, domain_places
from tastebridge.core.data.reading import IdColumn, RatingRecords
from tastebridge.core.data.reading.roles import plain

_YEAR = re.compile(r"(.*?)\s*\((\d{4})\)", re.DOTALL)
_TRAILING_ARTICLE = re.compile(r"(.*), (the|an?|l[aeo]s?|l'|il|el|der|die|das)", re.IGNORECASE)
_MOST_LISTED = 50
log = logging.getLogger("tastebridge")
Candidate = tuple[int, str]
"""A domain's place, and an item's id in it."""


def matched_by_title(
    records: RatingRecords, catalogues: Sequence[Ids], domains: list[str], default_domain: str | None
) -> RatingRecords:
    """Give each row whose item is no known id the one item of that title and year. The others are listed and left out.

    A history in which no title is recognised stays as it is. A bare number is never taken for a title.
    """
    unknown = {
        name for name in records.items.names if not name.isdecimal() and not any(name in ids for ids in catalogues)
    }
    if not unknown:
        return records
    index, places = _TitleIndex(catalogues), domain_places(domains)
    items = [records.items.names[code] for code in records.items.codes]
    stated = [records.domains.names[code] for code in records.domains.codes] if records.domains else [""] * len(items)
    keep, matched, ambiguous, unmatched = np.ones(len(items), bool), 0, {}, {}
    for row, title in enumerate(items):
        if title in unknown:
            place = places.get(plain(stated[row] or default_domain or ""))
            found = [each for each in index.find(title) if len(catalogues) == 1 or place in (None, each[0])]
            if len(found) == 1:
                matched += 1
                items[row], stated[row] = found[0][1], stated[row] or default_domain or domains[found[0][0]]
                continue
            keep[row] = False
            if found:
                ambiguous[title] = f"{title!r} ({' or '.join(f'{domains[at]} {item}' for at, item in found)})"
            else:
                unmatched[title] = repr(title)
    for problem, listed in (("fit several items", ambiguous), ("fit no item", unmatched)):
        if listed and (matched or ambiguous):
            shown = ", ".join([*listed.values()][:_MOST_LISTED]) + ", ..." * (len(listed) > _MOST_LISTED)
            log.warning(f"{records.origin}: left out {len(listed):,} of the titles, which {problem}: {shown}")
    if not matched:
        return records
    log.info(f"{records.origin}: matched {matched:,} of {counted(len(items), 'rows')} by title.")
    return replace(records, items=IdColumn.of(items), domains=IdColumn.of(stated)).take(keep)


class _TitleIndex:
    def __init__(self, catalogues: Sequence[Ids]) -> None:
        self._years: defaultdict[str, dict[Candidate, str]] = defaultdict(dict)
        for place, ids in enumerate(catalogues):
            for item, title in zip(ids.names, ids.titles or [""] * len(ids), strict=True):
                # An id that ends in a year is a title itself.
                if title or _YEAR.fullmatch(item):
                    name, year = _without_year(title or item)
                    for key in _keys(name):
                        self._years[key][place, item] = year

    def find(self, title: str) -> list[Candidate]:
        """Those of its year. Failing that, where either side gives no year, any of that name."""
        name, year = _without_year(title)
        years = self._years.get(_key(name), {})
        same_year = [candidate for candidate, its in years.items() if year and its == year]
        return same_year or [candidate for candidate, its in years.items() if not (year and its)]


def _without_year(title: str) -> tuple[str, str]:
    found = _YEAR.fullmatch(title)
    return (found[1], found[2]) if found else (title, "")


def _keys(name: str) -> Iterator[str]:
    """`Seven (a.k.a. Se7en)` goes by the whole, by what stands before the brackets, and by what is in them."""
    parts = re.split(r"\s*\((?:a\.k\.a\. )?|\)", name)
    return filter(None, map(_key, [name, *parts]))


def _key(name: str) -> str:
    """Without case, accents and punctuation, and with `Bank, The` as `The Bank`."""
    if moved := _TRAILING_ARTICLE.fullmatch(name):
        name = f"{moved[2]} {moved[1]}"
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.replace("&", "and")).casefold()))
