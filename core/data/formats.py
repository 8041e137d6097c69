"""Tables as aligned text, CSV, JSON, JSON Lines or LaTeX."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from tastebridge.core.base.table import Table, TwoDecimals
from tastebridge.core.data.latex import Best, tabular
from tastebridge.core.data.reading import guard_formula


def print_rows(tables: Table | Iterable[Table], style: str, stream: TextIO | None = None) -> None:
    """Print a table, or several with the same columns as one, holding only one of them at a time."""
    FORMATS[style]([tables] if isinstance(tables, Table) else tables, stream or sys.stdout)


def printable(text: str) -> str:
    """Control characters in users' text are shown, not sent to the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def cell_text(cell: Any, decimals: int = 4) -> str:
    if isinstance(cell, float):
        return f"{cell:.{decimals}f}"
    return "" if cell is None else printable(str(cell))


def _decimals(cells: list[Any]) -> int:
    return 2 if isinstance(cells, TwoDecimals) else 4


def _write_text(tables: Iterable[Table], stream: TextIO) -> None:
    widths: dict[str, int] = {}
    for position, table in enumerate(map(Table.flat, tables)):
        columns = []
        for name, cells in table.columns.items():
            texts = [cell_text(cell, _decimals(cells)) for cell in (cells if position else [name, *cells])]
            widths[name] = max([widths.get(name, 0), *map(len, texts)])
            align = str.rjust if any(isinstance(cell, int | float) for cell in cells) else str.ljust
            columns.append([align(text, widths[name]) for text in texts])
        stream.writelines("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _write_csv(tables: Iterable[Table], stream: TextIO) -> None:
    def guarded(cells: list[Any]) -> list[Any]:
        if str not in set(map(type, cells)):
            return cells
        changed = {cell: safe for cell in set(cells) if isinstance(cell, str) and (safe := guard_formula(cell)) != cell}
        return [changed.get(cell, cell) for cell in cells] if changed else cells

    writer = csv.writer(stream, lineterminator="\n")
    for position, table in enumerate(map(Table.flat, tables)):
        if position == 0:
            writer.writerow(guarded(list(table.columns)))
        writer.writerows(zip(*map(guarded, table.columns.values()), strict=True))


def _write_json(tables: Iterable[Table], stream: TextIO) -> None:
    separator = "\n"
    stream.write("[")
    for table in tables:
        for row in table:
            stream.write(separator + json.dumps(row))
            separator = ",\n"
    stream.write("\n]\n")


def _write_json_lines(tables: Iterable[Table], stream: TextIO) -> None:
    for table in tables:
        stream.writelines(json.dumps(row) + "\n" for row in table)


def latex_lines(table: Table) -> Iterator[str]:
    columns = {
        printable(name): [cell if isinstance(cell, Best) else cell_text(cell, _decimals(cells)) for cell in cells]
        for name, cells in table.flat().columns.items()
    }
    # A page has no room for a column that says nothing.
    columns = {name: texts for name, texts in columns.items() if not table or any(texts)}
    return tabular(list(columns), list(zip(*columns.values(), strict=True)))


def _write_latex(tables: Iterable[Table], stream: TextIO) -> None:
    stream.writelines(line + "\n" for line in latex_lines(Table.joined(tables)))


FORMATS = {
    "table": _write_text,
    "csv": _write_csv,
    "json": _write_json,
    "jsonl": _write_json_lines,
    "latex": _write_latex,
}
