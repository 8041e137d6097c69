"""How each series is drawn. A model has one colour on the whole page, in a light and in a dark theme."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from tastebridge.core.workflows.experiments.run_results import RunResults

# Light and dark. The first six follow Okabe and Ito's, which stay apart for colour-blind readers.
_MODELS = (
    ("#0072b2", "#5ab4f0"),
    ("#d55e00", "#ff8c42"),
    ("#009e73", "#35cfa0"),
    ("#c05c96", "#eb9ac8"),
    ("#b58400", "#f0c94a"),
    ("#6a4fc9", "#ab9af5"),
    ("#8a5a2b", "#c9a37c"),
    ("#c2183a", "#ff6b81"),
)
# For series that are no models, such as criteria.
_OTHERS = (
    ("#332288", "#c5caff"),
    ("#7c8500", "#c3cf4c"),
    ("#882255", "#d4679b"),
    ("#1a8f9c", "#6fdde6"),
    ("#1d5c20", "#6fbf62"),
)
PALETTE = {
    **{f"model-{place}": colours for place, colours in enumerate(_MODELS)},
    **{f"other-{place}": colours for place, colours in enumerate(_OTHERS)},
    "baseline": ("#6b7580", "#98a3af"),
    "ink": ("#1c2530", "#e2e8ee"),
    "rule": ("#e1e6eb", "#303944"),
}
"""By name, the light and the dark colour. Pages and images both have them as CSS variables."""
MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "<": "◀", ">": "▶", "*": "★"}
"""matplotlib's, each with its character for a legend."""
_DASHES = ((), (4, 2), (1, 1.5), (6, 2, 1, 2), (9, 2))


def palette_css() -> str:
    light, dark = ("".join(f"--{name}:{pair[theme]};" for name, pair in PALETTE.items()) for theme in (0, 1))
    return f":root{{{light}}}@media (prefers-color-scheme:dark){{:root{{{dark}}}}}"


@dataclass(frozen=True)
class Style:
    colour: str
    """A name in PALETTE."""
    marker: str
    dashes: tuple[float, ...]


def model_colours(scores: Iterable[RunResults]) -> dict[str, str]:
    """By the name in the registry, which the runs of a sweep share. A model that is only ever a baseline is grey."""
    scores = list(scores)
    models = dict.fromkeys(each.role["model"] for each in scores if not each.role["baseline"])
    colours = {name: f"model-{place % len(_MODELS)}" for place, name in enumerate(models)}
    return {each.role["model"]: "baseline" for each in scores} | colours


def other_colour(place: int) -> str:
    return f"other-{place % len(_OTHERS)}"


def styles_of(colours: Iterable[str]) -> list[Style]:
    """For the lines of one chart. Those of one colour differ in their markers and their dashes."""
    used, markers, styles = Counter[str](), list(MARKERS), []
    for colour in colours:
        dashes = _DASHES[(used[colour] + (colour == "baseline")) % len(_DASHES)]
        marker = markers[(list(PALETTE).index(colour) + used[colour]) % len(markers)]
        styles.append(Style(colour, marker, dashes))
        used[colour] += 1
    return styles
