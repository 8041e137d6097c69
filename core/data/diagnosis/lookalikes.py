"""Ids that are probably one id, spelt in two ways. They are reported, never merged: `7` and `007` can be two people."""

import re
import unicodedata
from collections.abc import Iterable

DIFFERENCES = "case, spacing, punctuation, leading zeros or a trailing .0"
_PLAIN_MARKS = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
_WHOLE_NUMBER = re.compile(r"(\d+|[1-9]\d{0,2}(?:[,.' ]\d{3})+)(?:[.,]00?)?")


def loose(name: str) -> str:
    """An id without what a keyboard, a spreadsheet or a data frame changes in it."""
    if name.isascii() and name.isalnum():  # Most ids, of which there may be millions.
        return (name.lstrip("0") or "0") if name.isdecimal() else name.lower()
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).translate(_PLAIN_MARKS)
    if not name.isdecimal():
        if not (number := _WHOLE_NUMBER.fullmatch(name)):
            return " ".join(name.casefold().split())
        name = re.sub(r"\D", "", number[1])
    return name.lstrip("0") or "0"


class Lookalikes:
    """Finds, among `known` ids, those that others resemble."""

    def __init__(self, known: Iterable[str]) -> None:
        self._spelling = {loose(name): name for name in known}

    def pairs(self, names: Iterable[str]) -> list[tuple[str, str]]:
        """Each name that resembles a known id other than itself, with that id."""
        return [(name, known) for name in names if (known := self._spelling.get(loose(name), name)) != name]


def described(pairs: list[tuple[str, str]]) -> str:
    """Finishes a sentence about ids that were expected to be the same."""
    return f"differ only by {DIFFERENCES}, such as {pairs[0][0]!r:.60} and {pairs[0][1]!r:.60}"
