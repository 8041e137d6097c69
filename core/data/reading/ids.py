"""How an id or a title is spelt on its way in and on its way out."""

import re
import unicodedata

import numpy as np

# Leading apostrophes count, so that text which only looks guarded is guarded too and comes back whole.
_FORMULA = re.compile(r"['\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r\n]")


def clean_id(text: str) -> str:
    """Remove the differences nobody can see: padding, no-break spaces, and accents stored apart from their letter."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\0\ufeff")


def as_text(value: object) -> str:
    """A typed cell as text: 7.0 is `7`, and a missing value is blank."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def id_of(value: object) -> str:
    """An id given in Python or typed as an option, spelt as the reader would spell it."""
    return clean_id(value if isinstance(value, str) else as_text(value))


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    """The exact inverse of `guard_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
