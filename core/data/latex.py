"""Tables as LaTeX, for a document that loads the package booktabs."""

import re
from collections.abc import Iterator, Sequence

_SIGNS = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    # The default font has other signs in these places.
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\textasciigrave{}",
    # At the start of a row these would be taken for options of the line break before it.
    "[": "{[}",
    "*": "{*}",
}
_FIGURE = re.compile(r"-?[\d.]+( ± [\d.]+)?")


class Best(str):
    """A cell that is the best of its column, and so is set in bold."""

    __slots__ = ()


def escaped(text: str) -> str:
    """Text that prints as it is: no command in it runs, and no two hyphens become a dash."""
    if _FIGURE.fullmatch(text):
        return text.replace("-", "$-$").replace("±", _SIGNS["±"])
    return re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_SIGNS)))


def tabular(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The lines of a table. Columns of figures are aligned to the right."""

    def line(cells: Sequence[str]) -> str:
        texts = (rf"\textbf{{{escaped(cell)}}}" if isinstance(cell, Best) else escaped(cell) for cell in cells)
        return " & ".join(texts) + r" \\"

    are_figures = (all(not row[at] or _FIGURE.fullmatch(row[at]) for row in rows) for at in range(len(header)))
    yield rf"\begin{{tabular}}{{{''.join('r' if each else 'l' for each in are_figures)}}}"
    yield from (r"\toprule", line(header), r"\midrule", *map(line, rows), r"\bottomrule", r"\end{tabular}")
