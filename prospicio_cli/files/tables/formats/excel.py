"""An Excel workbook. Its sheet is read as the CSV that it would be saved as."""

import csv
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from typing import Any

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.formats.csv import TextSource
from prospicio_cli.files.tables.scratch import scratch_file
from prospicio_cli.settings.reading import Spelling


class ExcelSource(TextSource):
    def __init__(self, name: str, path: Path, spelling: Spelling) -> None:
        self._workbook = path
        with scratch_file("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(map(_text, row) for row in _only_sheet(name, path))
        own = replace(spelling, encoding="utf-8", decimal=spelling.decimal or ".")
        super().__init__(name, Path(file.name), own, compression=None)

    def files(self) -> list[Path]:
        return [self._workbook]


def _only_sheet(name: str, path: Path) -> list[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python()
                for title in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(
            f"{name} is a zip archive or an Office file, and not a CSV file or a whole workbook: "
            f"{error}.",
            fix="Unpack it, or save its table as CSV, Parquet or xlsx.",
        ) from error
    filled = {title: rows for title, rows in sheets.items() if rows}
    if len(filled) > 1:
        raise InputError(
            f"{name} has data in the sheets {listed(filled)}.",
            fix="Save the one to read as a file of its own.",
        )
    return next(iter(filled.values()), [])


def _text(cell: Any) -> str:
    """Excel holds every number as a float, and every date as a moment."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)
