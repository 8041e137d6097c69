"""Charts as SVG images. A browser runs nothing in an image, whatever its labels say."""

import base64
import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tastebridge.core.base.errors import import_extra
from tastebridge.core.data.formats import printable

MOST_LINES = 12
LONGEST_LABEL = 44
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "osD^v<>P"
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tastebridge",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8e8e8",
    "axes.formatter.useoffset": False,
}


@dataclass(frozen=True)
class Line:
    label: str
    x: Sequence[Any]
    y: Sequence[float]
    spread: Sequence[float] | None = None
    is_baseline: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]

    @property
    def caption(self) -> str:
        return self.title + (f" (the first {MOST_LINES} of {len(self.lines)})" if len(self.lines) > MOST_LINES else "")

    def address(self) -> str:
        """The image as a `data:` address."""
        figures, style = import_extra("matplotlib.figure", "report"), import_extra("matplotlib.style", "report")
        image, lines = io.BytesIO(), self.lines[:MOST_LINES]
        labels = [_short(line.label) for line in lines]
        columns = min(max(70 // (max(map(len, labels)) + 4), 1), 3)
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
            figure = figures.Figure(figsize=(5.4, 3 + 0.17 * math.ceil(len(lines) / columns)), layout="constrained")
            axes = figure.add_subplot(xlabel=_short(self.x_label), ylabel=_short(self.y_label))
            handles = [_draw(axes, line, number) for number, line in enumerate(lines)]
            if len(ticks := list(dict.fromkeys(x for line in lines for x in _across(line)))) <= 10:
                axes.set_xticks(ticks)
            elif isinstance(ticks[0], int):
                axes.locator_params("x", integer=True)
            figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=8)
            figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _draw(axes: Any, line: Line, number: int) -> Any:
    colour = "#666666" if line.is_baseline else _COLOURS[number % len(_COLOURS)]
    dashes = "--" if line.is_baseline else "-" if number < len(_COLOURS) else ":"
    marker = _MARKERS[number % len(_MARKERS)] if len(line.x) <= 20 and not line.is_baseline else ""
    drawn = axes.errorbar(
        _across(line), line.y, line.spread, color=colour, ls=dashes, marker=marker, ms=3.5, lw=1.4, elinewidth=0.6
    )
    return drawn.lines[0]


def _across(line: Line) -> list[Any]:
    return [_short(x) if isinstance(x, str) else x for x in line.x]


def _short(label: str) -> str:
    text, half = printable(label), LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"
