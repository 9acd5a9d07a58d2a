"""A text file or a workbook as rows of text cells."""

import csv
import re
import zipfile
import zlib
from collections import Counter
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import read_text

Rows = list[list[str]]

_MOST_BYTES, _MOST_CELLS = 200 << 20, 50_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheets(path: Path) -> list[Rows]:
    """A row's index is its line number less one, unless a quoted cell holds a line break."""
    if path.is_file() and path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: is over {_MOST_BYTES >> 20} MB; split it into several tables")
    return _workbook(path) if path.suffix.lower() in _WORKBOOKS else [_text(path)]


def _workbook(path: Path) -> list[Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            )
            return [
                [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                for sheet in sheets
            ]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a readable workbook ({error})") from error


def _check_size(path: Path) -> None:
    """A small file can unpack to any size, and one stray cell makes a sheet's whole rectangle."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > 5 * _MOST_BYTES:
            raise InputError(f"{path}: unpacks to over 1,000 MB; split it into several tables")
        for name in filter(re.compile(r"xl/worksheets/[^/]+").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', sheet.read(4096))
            if corner:
                columns = sum((each - 64) * 26**at for at, each in enumerate(corner[1][::-1]))
                if columns * int(corner[2]) > _MOST_CELLS:
                    raise InputError(
                        f"{path}: a sheet reaches {(corner[1] + corner[2]).decode()}, over "
                        f"{_MOST_CELLS // 10**6} million cells; delete its unused rows and columns"
                    )


def _as_text(cell: object) -> str:
    # An exponent keeps a stored 1.234 from being taken for a thousand.
    return f"{cell!r}e0" if isinstance(cell, float) and "e" not in repr(cell) else str(cell)


def _text(path: Path) -> Rows:
    lines = read_text(path).split("\n")
    lines = ["" if line.startswith("# ") else line for line in lines]
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=_separator(lines), skipinitialspace=True
    )
    try:
        rows = list(reader)
    except csv.Error as error:
        raise InputError(f"{path}: line {reader.line_num}: {error}") from error
    if rows and any(cell.count("\n") > 1 for cell in rows[-1]):
        raise InputError(f"{path}: line {len(rows)}: a quotation mark is never closed")
    return rows


def _separator(lines: list[str]) -> str:
    """Commas come last, because they can be in the numbers of tables that use another."""
    numeric = [line for line in lines[:: len(lines) // 5000 + 1] if re.match(r"\D*\d", line)]
    sample = [re.sub(r'"[^"]*"', "", line) for line in numeric[:: len(numeric) // 200 + 1]]
    counts = Counter(mark for line in sample for mark in "\t;|," if mark in line)
    return next((mark for mark in "\t;|" if 2 * counts[mark] > counts[","]), ",")
