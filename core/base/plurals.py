"""Numbers with their nouns and verbs, for messages."""

from typing import SupportsInt


def counted(count: SupportsInt, plural: str) -> str:
    """Such as "1,204 stored events" or "1 stored event". The last word must be a regular plural."""
    singular = f"{plural.removesuffix('ies')}y" if plural.endswith("ies") else plural.removesuffix("s")
    return f"{int(count):,} {agreeing(count, singular, plural)}"


def agreeing(count: SupportsInt, singular: str, plural: str) -> str:
    """The form, such as "is" or "are", that goes with the count."""
    return singular if int(count) == 1 else plural
