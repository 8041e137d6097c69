"""Built-in selection strategies."""

from tastebridge.core import Selection, hookimpl
from tastebridge.plugins.selections.everyone import Everyone
from tastebridge.plugins.selections.popularity import Popularity


@hookimpl
def tastebridge_selections() -> list[type[Selection]]:
    return [Everyone, Popularity]
