"""How an id or a title is spelt on its way in and on its way out."""

import re
import unicodedata
from decimal import Decimal

import numpy as np

# Leading apostrophes count, so that text which only looks guarded is guarded too and comes back whole.
_FORMULA = re.compile(r"['\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r\n]")
_NO_VALUE = ("NAType", "NaTType", "MaskedConstant")


def clean_id(text: str) -> str:
    """Remove the differences nobody can see: padding, no-break spaces, and accents stored apart from their letter."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\0\ufeff")


def as_text(value: object) -> str:
    """A typed cell as text: 7.0 is `7`, a missing value is blank, and a list's entries are joined by a bar.

    A float too large to hold every digit keeps its exponent, which shows that it cannot be an id.
    """
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, float | np.floating):
        if not float(value).is_integer():
            return "" if value != value else str(value)
        is_exact = abs(float(value)) < (2**24 if isinstance(value, np.float32) else 2**53)
        return str(int(value)) if is_exact else f"{value:.16e}"
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return str(int(value))
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return text if text.isprintable() else value.hex()
    if isinstance(value, list | tuple | np.ndarray) and value is not np.ma.masked:
        return "|".join(str(entry) if isinstance(entry, list) else as_text(entry) for entry in value)
    return "" if value is None or type(value).__name__ in _NO_VALUE else str(value)


def id_of(value: object) -> str:
    """An id given in Python or typed as an option, spelt as the reader would spell it."""
    return clean_id(value if isinstance(value, str) else as_text(value))


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    """The exact inverse of `guard_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
