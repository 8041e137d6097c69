"""One row of a dataset's description."""

from typing import NamedTuple

WARNING, ERROR = "warning", "error"


class Finding(NamedTuple):
    fact: str
    value: float | None = None
    detail: str = ""


def warning(detail: str, count: int | None = None) -> Finding:
    return Finding(WARNING, count, detail)
