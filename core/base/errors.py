"""The one exception that means "the user can fix this", and wording that such errors share."""

import contextlib
import difflib
import importlib
from collections.abc import Iterable, Iterator
from types import ModuleType

_LONGEST_NAME, _MOST_COMPARED, _MOST_LISTED = 100, 1000, 40


class TastebridgeError(Exception):
    """A mistake in data, settings or usage. The command line prints it without a traceback."""


class UnsupportedError(TastebridgeError):
    """A model was asked for something that its method does not offer."""


def describe(error: BaseException) -> str:
    """One line for any error; ours need no class name in front."""
    if isinstance(error, TastebridgeError):
        return str(error)
    return f"{type(error).__name__}: {error}".partition("\n")[0]


@contextlib.contextmanager
def naming_domain(domain: str | None) -> Iterator[None]:
    """An error within the block says which of several domains it is about."""
    try:
        yield
    except TastebridgeError as error:
        if domain is None:
            raise
        raise TastebridgeError(f"in '{domain}': {error}") from error


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `kind`, and point to the nearest one that is."""
    names = sorted(valid)
    shown = str(name)[:_LONGEST_NAME]
    problem = f"unknown {kind} '{shown}'"
    spellings = {each.lower()[:_LONGEST_NAME]: each for each in names[:_MOST_COMPARED]}
    if nearest := difflib.get_close_matches(shown.lower(), spellings, n=1, cutoff=0.5):
        return f"{problem}; did you mean '{spellings[nearest[0]]}'?"
    choices = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    return f"{problem}; choose from {choices}" if names else f"{problem}; there are none"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TastebridgeError(
            f"this needs the '{extra}' extra ({error}): run `pip install \".[{extra}]\"` in Tastebridge's folder"
        ) from error
