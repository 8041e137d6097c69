"""A workbook's sheet as CSV, so that its title and header are found as in text."""

import csv
import zipfile
from functools import partial
from pathlib import Path

from tastebridge.core.base.errors import TastebridgeError, import_extra, unknown
from tastebridge.core.data.reading.ids import as_text
from tastebridge.core.data.reading.source import too_large, unpacked_limit

_LARGEST_EXACT = 1e15
"""A spreadsheet keeps 15 digits of a number."""


def save_as_csv(path: Path, sheet: int | str | None, destination: Path) -> str:
    """Returns the sheet's name. Without a choice, only one sheet may have any cells."""
    calamine = import_extra("python_calamine", "xlsx")
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                limit = unpacked_limit(path.stat().st_size)
                if sum(member.file_size for member in archive.infolist()) > limit:
                    raise too_large(limit)
        # As a stream, since calamine would take the format from the extension of a path.
        with path.open("rb") as stream, calamine.CalamineWorkbook.from_filelike(stream) as workbook:
            names = workbook.sheet_names
            load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
            if sheet is None:
                filled = names if len(names) == 1 else [name for name in names if load(name).start is not None]
                if len(filled) > 1:
                    raise TastebridgeError(f"has the sheets {', '.join(filled)}; set `sheet` to one of them")
                sheet = (filled or names)[0]
            choices = {str(index + 1): name for index, name in enumerate(names)} | {name: name for name in names}
            if str(sheet) not in choices:
                raise TastebridgeError(unknown("sheet", sheet, names))
            rows = load(choices[str(sheet)]).to_python(skip_empty_area=False)
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise TastebridgeError(f"cannot be read as a workbook ({error}); if it is a zip archive, unpack it") from None
    with destination.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerows(map(_cell_text, row) if row.count("") < len(row) else () for row in rows)
    return str(choices[str(sheet)])


def _cell_text(cell: object) -> str:
    return f"{cell:.16e}" if isinstance(cell, float | int) and abs(cell) >= _LARGEST_EXACT else as_text(cell)
