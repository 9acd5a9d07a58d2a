"""Cells to numbers, whichever mark is the decimal point."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np

from transmodal.errors import InputError
from transmodal.water.series import Floats

_NUMBER = re.compile(r"([<>]?)=?\s*([-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?)\s*(\D*)")  # noqa: RUF001
_GROUPED = r"[-+−]?[1-9]\d{{0,2}}(\{0}\d{{3}}){1}"  # noqa: RUF001
_NO_VALUE = (-999, -999.9, -9999, -7999, -99999, -999999)  # Loggers' codes.
_NAMES = {".": "point", ",": "comma"}


def _marks(number: str) -> str:
    """The marks that could be this number's decimal point; "" if it does not matter."""
    present = [each for each in number if each in ".,"]
    if not present or "e" in number.lower():
        return ""
    other = ".,".replace(present[-1], "")
    if re.fullmatch(_GROUPED.format(present[-1], "{2,}"), number):
        return other
    return ".," if re.fullmatch(_GROUPED.format(present[-1], ""), number) else present[-1]


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves to be a decimal point."""
    numbers = filter(None, (_NUMBER.fullmatch(cell.strip()) for cell in set(cells)))
    return {_marks(each[2].strip()) for each in numbers} & set(_NAMES)


def parse_numbers(
    cells: Sequence[str], table_marks: set[str], chosen: str | None, place: str
) -> tuple[Floats, dict[str, int]]:
    """The values, and how often each word stands in place of one.

    `table_marks` settles such as 1,269, where the column's other cells do not.
    """
    words: dict[str, int] = {}
    try:
        if "," in table_marks or chosen == "comma":
            raise ValueError
        values = np.array([cell or "nan" for cell in cells], np.float64)
    except ValueError:
        values, words = _parse_each(cells, decimal_marks(cells) or table_marks, chosen, place)
    return np.where(np.isin(values, _NO_VALUE) | (np.abs(values) > 1e30), np.nan, values), words


def _parse_each(
    cells: Sequence[str], marks: set[str], chosen: str | None, place: str
) -> tuple[Floats, dict[str, int]]:
    counts = Counter(cells)
    matches = {cell: _NUMBER.fullmatch(normalize("NFKC", cell).strip()) for cell in counts}
    endings = Counter(each[3] for cell in cells if (each := matches[cell]))
    unit = max(endings, key=endings.__getitem__, default="")  # Any other ending is a status.
    parsed = {}
    for cell, found in matches.items():
        if not found or found[3] not in ("", unit):
            continue
        number = found[2].strip()
        mark = _marks(number) or ("," if "," in number else ".")
        if len(mark) > 1:
            mark = _settled(number, marks, chosen, place)
        digits = re.sub(rf"[^-+\deE{mark}]", "", number.replace("−", "-")).replace(",", ".")  # noqa: RUF001
        if digits.count(".") < 2:
            # A result below the detection limit counts as half of it.
            parsed[cell] = float(digits) / (2 if found[1] == "<" else 1)
    words = {cell.strip(): n for cell, n in counts.items() if cell not in parsed and cell.strip()}
    return np.array([parsed.get(cell, np.nan) for cell in cells]), words


def _settled(number: str, marks: set[str], chosen: str | None, place: str) -> str:
    if chosen:
        return "," if chosen == "comma" else "."
    if len(marks) == 1:
        return next(iter(marks))
    if "." in number and not marks:
        return "."
    raise InputError(
        f"{place}: {number} may be thousands or a decimal; give --decimal comma or --decimal point"
    )
