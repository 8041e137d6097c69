"""Built-in methods."""

import importlib
import pkgutil
import sys
from typing import Any

import click

from tastebridge.core import Method, hookimpl


@hookimpl
def tastebridge_methods() -> list[Any]:
    found = []
    for entry in pkgutil.iter_modules(__path__):
        try:
            module = importlib.import_module(f"{__name__}.{entry.name}")
        except Exception as error:
            print(entry.name, repr(error), file=sys.stderr)
            continue
        found += [
            thing
            for name, thing in vars(module).items()
            if isinstance(thing, type)
            and issubclass(thing, Method)
            and thing.__module__ == module.__name__
            and "name" in vars(thing)
        ]
    return found
