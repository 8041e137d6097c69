"""How an id or a title is spelt on its way in and on its way out."""

import re
import unicodedata

# Leading apostrophes count, so that text which only looks guarded is guarded too and comes back whole.
_FORMULA = re.compile(r"['\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r\n]")


def clean_id(text: str) -> str:
    """Remove the differences nobody can see: padding, no-break spaces, and accents stored apart from their letter."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\0\ufeff")


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    """The exact inverse of `guard_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
