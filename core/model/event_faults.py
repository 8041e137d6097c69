"""Says which event of a batch a fault is in."""

from collections.abc import Callable
from typing import TypeVar

from tastebridge.core.base.errors import TastebridgeError

T = TypeVar("T")


def naming_the_event(check: Callable[[slice], T], count: int, describe: Callable[[int], str]) -> T:
    """`check` of all `count` events. The checks work on whole columns, so the event at fault is found by halving."""
    try:
        return check(slice(count))
    except TastebridgeError as error:
        fault = str(error)

    def has_fault(start: int, end: int) -> bool:
        try:
            check(slice(start, end))
        except TastebridgeError as error:
            return str(error) == fault
        return False

    start, end = 0, count
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if has_fault(start, middle) else (middle, end)
    # A fault of the whole batch shows without any event, and one of several events together in no single one.
    if count < 2 or has_fault(0, 0) or not has_fault(start, end):
        raise TastebridgeError(fault)
    raise TastebridgeError(f"{fault} (event {end:,} of {count:,}, {describe(start)})")
