"""Tables as people save them: any common separator, a title above the header, empty rows."""

import csv
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import read_text

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_table(path: Path, required: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number, and its cells by lower-case column name."""
    lines = read_text(path).split("\n")
    start, separator, header = _find_header(path, lines, required)
    for number, cells in _rows(path, lines, start + 1, separator):
        if any(cells[len(header) :]):
            raise InputError(f"{path}: line {number} has more cells than the header has names")
        if any(cells) and _names(cells) != header:
            yield number, dict(zip(header, cells + [""] * len(header), strict=False))


def read_rows(path: Path, columns: int) -> list[tuple[int, list[str]]]:
    """Line numbers and cells of a table without names, which has at least `columns` columns."""
    lines = read_text(path).split("\n")
    sample = [line for line in lines if line.strip()][:200]
    # Sentences hold commas too, so the rarer separators come first.
    fitting = (each for each in "\t|;," if 2 * sum(each in line for line in sample) > len(sample))
    separator = next(fitting, "\t")
    rows: list[tuple[int, list[str]]] = []
    for number, cells in _rows(path, lines, 0, separator):
        is_whole = len(cells) >= columns and all(cells[:columns])
        if is_whole and rows and len(cells) != len(rows[0][1]):
            raise InputError(f"{path}: line {number} has more or fewer cells than the first row")
        if is_whole:
            rows.append((number, cells))
        elif sum(map(bool, cells)) > (0 if rows else 2):  # Less, above the rows, is a title.
            raise InputError(f"{path}: line {number} does not fill {columns} columns")
    if not rows:
        raise InputError(f"{path}: has no rows of {columns} columns; separate them with tabs")
    return rows


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower()) for cell in cells]


def _find_header(
    path: Path, lines: list[str], required: Collection[str]
) -> tuple[int, str, list[str]]:
    candidates = [
        (index, separator, _names(line.split(separator)))
        for index, line in enumerate(lines[:50])
        for separator in "\t,;|"
    ]
    start, separator, header = max(candidates, key=lambda each: len(set(required) & set(each[2])))
    if missing := [name for name in required if name not in header]:
        raise InputError(f"{path}: the header has no column {', '.join(missing)}")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}: the header has two columns named {repeated[0]}")
    return start, separator, header


def _rows(
    path: Path, lines: list[str], start: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    # Between tabs a quotation mark is usually just text, and must not swallow the next lines.
    tabbed = separator == "\t"
    reader = csv.reader(
        (line + "\n" for line in lines[start:]),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if tabbed else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            yield start + reader.line_num, list(map(_unquoted, stripped)) if tabbed else stripped
    except csv.Error as error:
        raise InputError(f"{path}: line {start + reader.line_num}: {error}") from error


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell
