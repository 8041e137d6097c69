"""Reasons in words."""

from tastebridge.core.data.events import Side
from tastebridge.core.data.reading.roles import plain
from tastebridge.core.model.reasons import Reason

_HAD, _VIEWED = "you had it before", "you viewed it"
_USUAL_TYPES = {
    _VIEWED: "view viewed views pv pageview productview itemview viewitem detail click clicked",
    "in your cart": "cart addtocart addedtocart addcart basket addtobasket addtobag",
    "on your wish list": "wishlist addtowishlist fav favorite favourite",
}
_PHRASES = {name: phrase for phrase, names in _USUAL_TYPES.items() for name in names.split()}


def own_event(reason: Reason, goal: tuple[str, ...]) -> str:
    """For events on the listed item itself: the latest that is more than a view."""

    def phrase(name: str) -> str:
        return _PHRASES.get(plain(name), _HAD if not goal or name in goal else f"your earlier '{name}'")

    phrases = [*map(phrase, reason.types)] or [_HAD]
    return next((each for each in reversed(phrases) if each != _VIEWED), _VIEWED)


def by_attributes(side: Side, values: list[str]) -> str:
    """The values are the listed item's, or the user's own."""
    column = values[0].partition(": ")[0]
    others = (value.removeprefix(f"{column}: ") for value in values[1:])
    return ("you like " if side == "items" else "liked by users with ") + " and ".join([values[0], *others])


def other_item(reason: Reason, title: str, domain: str | None) -> str:
    """`domain` is that of an item from elsewhere, if it has a name."""
    named = f"{title} [{domain}]" if domain else title
    return f"after {named}" if reason.is_recent else named
