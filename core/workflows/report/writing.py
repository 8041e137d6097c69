"""A report as one HTML page, and its tables as CSV, Markdown and LaTeX."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tastebridge.core.base.errors import import_extra
from tastebridge.core.base.table import Table
from tastebridge.core.data.formats import cell_text, latex_lines
from tastebridge.core.data.latex import escaped
from tastebridge.core.data.saving import whole_file, write_rows
from tastebridge.core.project.project import Project
from tastebridge.core.store import Store
from tastebridge.core.store.runs import Run
from tastebridge.core.workflows.experiments.results import metric_table
from tastebridge.core.workflows.report.accuracy import rankings_of
from tastebridge.core.workflows.report.figures import charts_of
from tastebridge.core.workflows.report.sections import Section, sections_of
from tastebridge.core.workflows.report.styles import MARKERS, model_colours, palette_css

_TEMPLATE = Path(__file__).with_name("page.html")
# Whatever can start markup, a link or a mention. CommonMark lets a backslash escape any punctuation.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!:@]|(?<=www)\.", re.IGNORECASE)


def write_report(
    store: Store | Project, runs: Sequence[Run], page: Path, *, tables: Path | None = None, baseline: str | None = None
) -> None:
    """Write the page, and into the folder `tables` its tables, as three CSV files, tables.md and tables.tex.

    Slices by an attribute read the data again, with its plugins, so for those give the project in place of its store.
    """
    jinja = import_extra("jinja2", "report")
    project = store if isinstance(store, Project) else Project(store=store.database.path)
    sections = sections_of(project, runs, baseline)
    colours = model_colours(each for section in sections for each in section.scores)
    environment = jinja.Environment(autoescape=True, trim_blocks=True, undefined=jinja.StrictUndefined)
    environment.filters |= {"text": cell_text, "numeric": _is_numeric}
    template = environment.from_string(_TEMPLATE.read_text(encoding="utf-8"))
    drawing = {"charts_of": charts_of, "rankings_of": rankings_of, "markers": MARKERS, "palette": palette_css()}
    _write(page, template.render(sections=sections, colours=colours, **drawing))
    if tables:
        tables.mkdir(parents=True, exist_ok=True)
        write_rows(metric_table(project.store, runs), tables / "metrics.csv")
        write_rows((_named(section, section.differences) for section in sections), tables / "differences.csv")
        write_rows((_named(section, section.by_history) for section in sections), tables / "by-history.csv")
        _write(tables / "tables.md", "\n".join(line for section in sections for line in _markdown(section)))
        _write(tables / "tables.tex", "\n".join(line for section in sections for line in _latex(section)))


def _write(path: Path, text: str) -> None:
    with whole_file(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _named(section: Section, table: Table) -> Table:
    return Table({"experiment": [section.name] * len(table), **table.columns})


def _is_numeric(cells: list[object]) -> bool:
    return all(cell is None or re.fullmatch(r"[-\d. ±]+", cell_text(cell)) for cell in cells)


def _markdown(section: Section) -> Iterator[str]:
    def row(cells: Sequence[object]) -> str:
        return "| " + " | ".join(map(_literal, cells)) + " |"

    yield f"## {_literal(section.name)}\n\n{_literal(section.verdict)}\n"
    for title, table in (section.results() | section.comparisons()).items():
        yield f"### {_literal(title)}\n\n{row(list(table.columns))}"
        yield "|" + "".join("---:|" if _is_numeric(cells) else "---|" for cells in table.columns.values())
        yield from (row(list(cells.values())) for cells in table)
        yield ""


def _latex(section: Section) -> Iterator[str]:
    """Each table under its title, and not as a float, of which LaTeX can hold back only so many."""
    yield rf"\section*{{{escaped(cell_text(section.name))}}}"
    yield escaped(cell_text(f"{section.verdict} {section.spread_note}")) + "\n"
    for title, table in (section.results() | section.comparisons()).items():
        yield rf"\subsection*{{{escaped(cell_text(title))}}}"
        yield from latex_lines(table)
        yield ""


def _literal(cell: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", cell_text(cell))
