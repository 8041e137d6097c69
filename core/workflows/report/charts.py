"""Line charts as SVG images. A browser runs nothing in an image, whatever its labels say.

The page writes the legends itself, so that a label can wrap and is never shortened.
"""

import base64
import io
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tastebridge.core.base.errors import import_extra
from tastebridge.core.data.formats import printable
from tastebridge.core.workflows.report.styles import PALETTE, Style, palette_css, styles_of

MOST_LINES = 12
_LONGEST_LABEL = 44
_ROOM_FOR_TICKS = 44  # In characters.
_INK = PALETTE["ink"][0]
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tastebridge",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": PALETTE["rule"][0],
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), _INK),
}


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    """A name in the palette."""
    x: Sequence[Any]
    y: Sequence[float]
    spread: Sequence[float] | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    note: str = ""

    @property
    def caption(self) -> str:
        return self.title + (f" (the first {MOST_LINES} of {len(self.lines)})" if len(self.lines) > MOST_LINES else "")

    @property
    def legend(self) -> list[tuple[Line, Style]]:
        lines = self.lines[:MOST_LINES]
        return list(zip(lines, styles_of(line.colour for line in lines), strict=True))

    @property
    def _places(self) -> list[Any]:
        return list(dict.fromkeys(x for line, _ in self.legend for x in line.x))

    @property
    def key(self) -> dict[str, int]:
        """Where the values along x are texts too long for the axis, the number that stands for each."""
        texts = [place for place in self._places if isinstance(place, str)]
        fits = not texts or (max(map(len, texts)) + 1) * len(texts) <= _ROOM_FOR_TICKS
        return {} if fits else {text: number for number, text in enumerate(texts, start=1)}

    def address(self) -> str:
        """The image as a `data:` address."""
        figures, style = import_extra("matplotlib.figure", "report"), import_extra("matplotlib.style", "report")
        image, key = io.StringIO(), self.key
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
            figure = figures.Figure(figsize=(4.1, 2.7), layout="constrained")
            axes = figure.add_subplot(xlabel=_wrapped(self.x_label), ylabel=_wrapped(self.y_label))
            for line, own in self.legend:
                _draw(axes, [key.get(x, printable(x)) if isinstance(x, str) else x for x in line.x], line, own)
            ticks = list(key.values()) or self._places
            if len(ticks) <= 10 and not isinstance(ticks[0], str):
                _mark_each_value(axes, sorted(ticks))
            elif isinstance(ticks[0], int):
                axes.locator_params("x", integer=True)
            metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(image, format="svg", transparent=True, metadata=metadata)
        return "data:image/svg+xml;base64," + base64.b64encode(_themed(image.getvalue()).encode()).decode()


def _draw(axes: Any, across: list[Any], line: Line, style: Style) -> None:
    axes.errorbar(
        across,
        line.y,
        line.spread,
        color=PALETTE[style.colour][0],
        linestyle=(0, style.dashes) if style.dashes else "-",
        marker=style.marker,
        markevery=len(across) // 11 + 1,
        markersize=4.5,
        linewidth=1.4,
        elinewidth=0.6,
    )


def _mark_each_value(axes: Any, values: list[float]) -> None:
    """Values such as 0.001, 0.01 and 0.1 get a log scale, on which their labels stay apart."""
    if len(values) > 2 and values[0] > 0 and values[-1] - values[0] > 10 * (values[1] - values[0]):
        axes.set_xscale("log")
        axes.tick_params("x", which="minor", bottom=False, labelbottom=False)
    axes.set_xticks(values, [f"{value:g}" for value in values])


def _themed(svg: str) -> str:
    """The image with the palette's variables in place of its light colours."""
    names = {light: name for name, (light, _) in PALETTE.items()}

    def with_variables(style: re.Match[str]) -> str:
        return re.sub("|".join(names), lambda colour: f"var(--{names[colour[0]]})", style[0])

    return re.sub(r' style="[^"<>]*"', with_variables, svg).replace("</style>", palette_css() + "</style>", 1)


def _wrapped(label: str) -> str:
    return textwrap.fill(printable(label), _LONGEST_LABEL, max_lines=3)
