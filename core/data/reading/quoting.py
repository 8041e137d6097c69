"""Where rows end in text whose cells may be quoted.

Arrow's parser takes any quotation marks, and a stray one makes it join or split rows in silence. So it only gets
blocks that are known to be whole rows, quoted in the standard way.
"""

import re
from collections.abc import Iterable, Iterator

from tastebridge.core.base.errors import TastebridgeError
from tastebridge.core.data.reading.arrow import from_texts, matches, pa
from tastebridge.core.data.reading.source import MAX_LINE, Block

_LONGEST_ROW = 4 * MAX_LINE
_DOUBLED = r'(?:[^"]++|"")*+'
_BACKSLASHED = r'(?:[^"\\]++|\\.)*+'
"""The inside of a quoted cell, by how a quotation mark is written in it."""


def whole_rows(blocks: Iterable[Block], delimiter: str) -> Iterator[Block]:
    """The same lines in blocks that end between rows, with no spaces around quoted cells and inner marks doubled."""
    grammar, unfinished = _Grammar(delimiter), Block(0, "")
    for block in blocks:
        line, text = unfinished.line if unfinished.text else block.line, unfinished.text + block.text
        rows, rest = (text, "") if grammar.is_standard(text) else grammar.split(text)
        if rows:
            yield Block(line, rows)
        unfinished = Block(line + rows.count("\n") if rest else 0, rest)
        if rest and (len(rest) > _LONGEST_ROW or not grammar.ends_inside_a_cell(rest)):
            break
    if unfinished.text:
        raise TastebridgeError(
            f"line {unfinished.line}: stray quotation mark; if it is ordinary text, set `quoted: false`"
        )


class _Grammar:
    def __init__(self, delimiter: str) -> None:
        self.delimiter = rf"\x{ord(delimiter):02x}"
        self.padding = "" if delimiter == " " else " *"
        self.unquoted = rf'{self.padding}(?:[^" \n{self.delimiter}][^\n{self.delimiter}]*)?'

    def is_standard(self, text: str) -> bool:
        """The quick test that nearly all text passes. Arrow's expressions do not backtrack, and release the GIL."""
        rows = rf'^(?:(?:"(?:[^"]|"")*"|{self.unquoted})[\n{self.delimiter}])*$'
        return '"' not in text or bool(matches(from_texts([text]).view(pa.binary()), rows)[0])

    def split(self, text: str) -> tuple[str, str]:
        """The whole rows at the start, quoted in the standard way, and the rest."""
        ways = (_DOUBLED, _BACKSLASHED) if '\\"' in text else (_DOUBLED,)
        inside, end = max(((way, self._end_of_rows(text, way)) for way in ways), key=lambda found: found[1])
        if inside == _DOUBLED and self.is_standard(text[:end]):
            return text[:end], text[end:]

        def standard(cell: re.Match[str]) -> str:
            doubled = re.sub(r'(\\[^"])|\\(")', r"\1\2\2", cell[1]) if inside == _BACKSLASHED else cell[1]
            return f'"{doubled}"'

        return re.sub(rf"(?s)(?<![^\n{self.delimiter}]){self._quoted(inside)}", standard, text[:end]), text[end:]

    def ends_inside_a_cell(self, row: str) -> bool:
        starts = (
            rf'(?s)(?:{self._cell(way)}{self.delimiter})*+{self.padding}"{way}' for way in (_DOUBLED, _BACKSLASHED)
        )
        return any(re.fullmatch(start, row) for start in starts)

    def _quoted(self, inside: str) -> str:
        return f'{self.padding}"({inside})"{self.padding}'

    def _cell(self, inside: str) -> str:
        return f'(?>{self.padding}"{inside}"{self.padding}|{self.unquoted})'

    def _end_of_rows(self, text: str, inside: str) -> int:
        # Row by row: early releases of Python 3.11 misplace the end of a possessive repeat that fails part-way.
        cell = self._cell(inside)
        row, end = re.compile(rf"(?s){cell}(?:{self.delimiter}{cell})*\n"), 0
        while found := row.match(text, end):
            end = found.end()
        return end
