"""The one exception that means "the user can fix this", and wording that such errors share."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class TastebridgeError(Exception):
    """A mistake in data, settings or usage. The command line prints it without a traceback."""


def describe(error: BaseException) -> str:
    """One line for any error; ours need no class name in front."""
    if isinstance(error, TastebridgeError):
        return str(error)
    return f"{type(error).__name__}: {error}".partition("\n")[0]


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `kind`, and point to the nearest one that is."""
    names = sorted(valid)
    problem = f"unknown {kind} '{name}'"
    if nearest := difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5):
        return f"{problem}; did you mean '{nearest[0]}'?"
    return f"{problem}; choose from {', '.join(names)}" if names else f"{problem}; there are none"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TastebridgeError(
            f"this needs the '{extra}' extra ({error}): run `pip install \".[{extra}]\"` in Tastebridge's folder"
        ) from error
