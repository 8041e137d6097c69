"""A domain's attributes: their kinds, and what is odd about them."""

from collections.abc import Iterator

import numpy as np

from tastebridge.core.base.plurals import counted
from tastebridge.core.data.attributes import BLANK, Attributes
from tastebridge.core.data.diagnosis.findings import Finding, warning
from tastebridge.core.data.events import SIDES, Ratings

_NOUNS = {"category": "categories", "tags": "tags", "text": "words"}
_FEWEST_TO_JUDGE = 10


def attribute_findings(ratings: Ratings) -> Iterator[Finding]:
    for side in SIDES:
        if (table := ratings.attributes(side)) is None:
            continue
        has_events = ratings.events.counts(side) > 0
        new, undescribed = (table.listed & ~has_events).sum(), (has_events & ~table.listed).sum()
        detail = f"{new:,} of them without events here; {counted(undescribed, f'other {side}')} with events only"
        yield Finding(f"{side} with attributes", int(table.listed.sum()), detail)
        for name, codes in table.codes.items():
            filled, label = codes[codes != BLANK], f"{side[:-1]} attribute"
            detail = f"{table.kind(name)}: {_contents(table, name)}; {table.listed.sum() - len(filled):,} blank"
            yield Finding(f"{label} {name}", len(filled), detail)
            distinct = len(np.unique(filled))
            if not distinct:
                yield warning(f"The {label} '{name}' is blank in every row.")
            elif table.kind(name) == "category" and distinct == len(filled) >= _FEWEST_TO_JUDGE:
                yield warning(
                    f"The {label} '{name}' differs in every row, like an id, so nothing is learnt from it. "
                    "`kinds` can make it `text`, or `ignore` it."
                )


def _contents(table: Attributes, name: str) -> str:
    kind = table.kind(name)
    if kind == "vector":
        return counted(table.take(np.zeros(0, np.int32)).vectors(name).shape[1], "dimensions")
    if kind == "number":
        numbers, cells = table.numbers(name), table.levels[name]
        if not cells:
            return "no values"
        lowest, highest = table.codes[name][[np.nanargmin(numbers), np.nanargmax(numbers)]]
        return f"from {cells[lowest]} to {cells[highest]}"
    terms, counts = table.terms(name)
    commonest = np.argsort(-counts.column_sums(), kind="stable")[:3]
    examples = ", ".join(f"{terms[term]!r:.30}" for term in commonest)
    return f"{counted(len(terms), _NOUNS[kind])}, such as {examples}"
