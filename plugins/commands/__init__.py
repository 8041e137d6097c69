"""Built-in commands."""

import importlib
import pkgutil
import sys
from typing import Any

import click

from tastebridge.core import Method, hookimpl


@hookimpl
def tastebridge_commands() -> list[Any]:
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
            if isinstance(thing, click.Command) and name == module.__name__.rpartition(".")[2]
        ]
    return found
