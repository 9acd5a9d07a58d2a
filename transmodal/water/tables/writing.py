"""Tables as plain CSV."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from transmodal.files import atomic_file
from transmodal.water.series import Floats, Series


def inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_cells(values: Floats, digits: int) -> list[str]:
    joined = f"%.{digits}g," * len(values) % tuple(values.tolist())  # Quicker than one at a time.
    return joined.replace("nan", "").split(",")[:-1]


def write_columns(path: Path, times: Sequence[str], columns: Mapping[str, Sequence[str]]) -> None:
    with atomic_file(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["time", *map(inert, columns)])
        writer.writerows(zip(times, *columns.values(), strict=True))


def write_series(path: Path, series: Series) -> None:
    columns = {each.name: as_cells(each.values, 12) for each in series.columns}
    write_columns(path, series.iso(series.times), columns)
