"""Tables as loggers, portals and people save them."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from transmodal.errors import InputError
from transmodal.water.probes import in_standard_unit, probe_of
from transmodal.water.series import Column, Series, name_key
from transmodal.water.tables.cells import read_sheets
from transmodal.water.tables.layout import Layout, find_layout
from transmodal.water.tables.numbers import decimal_marks, parse_numbers
from transmodal.water.tables.times import parse_times

Tables = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_SITE = re.compile(r"(site|station|location|device)(no|id|name|code)?|(측정소|지점)(명|코드)?")
_BOOKKEEPING = re.compile(r"|record|recno|row|index|id|no|번호|순번|unnamed\d*|timefractsec")


@dataclass(frozen=True)
class Dialect:
    """What a table may leave open."""

    date_order: str | None = None  # dmy, mdy or ymd
    decimal: str | None = None  # comma or point
    site: str | None = None


def read_rows(tables: Tables, dialect: Dialect) -> Series:
    """Every sheet's rows as they stand: perhaps unsorted, with repeated times."""
    paths = [Path(tables)] if isinstance(tables, str | os.PathLike) else list(map(Path, tables))
    parts = []
    for path in paths:
        layouts = filter(None, (find_layout(sheet, str(path)) for sheet in read_sheets(path)))
        found = [_series(layout, dialect, str(path)) for layout in layouts]
        if not any(part.columns for part in found):
            raise InputError(f"{path}: found no header above rows of dates and numbers")
        parts += [part for part in found if part.columns]
    return _joined(parts, ", ".join(map(str, paths)))


def read_series(tables: Tables | Series, dialect: Dialect | None = None) -> Series:
    if isinstance(tables, Series):
        return tables
    rows = read_rows(tables, dialect or Dialect())
    return Series.gathered(rows.times, rows.columns, rows.utc_offset, rows.source)


def _series(layout: Layout, dialect: Dialect, source: str) -> Series:
    order = layout.date_order or dialect.date_order
    times, offset = parse_times(layout.stamps, layout.lines, order, source)
    cells = dict(enumerate(zip(*layout.rows, strict=True)))
    kept, measured = np.ones(len(times), bool), {}
    for at, name in enumerate(layout.names):
        if _SITE.fullmatch(name_key(name)):
            kept &= _of_site(cells[at], dialect.site, f"{source}: {name}")
        elif not (
            at in layout.time_columns
            or _BOOKKEEPING.fullmatch(name_key(name))
            or name.endswith("_cd")
        ):
            measured[at] = cells[at]
    marks = decimal_marks(
        cell for each in measured.values() for cell in each[:: len(each) // 500 + 1]
    )
    columns, is_event = [], np.zeros(len(times), bool)
    for at, each in measured.items():
        name = layout.names[at]
        values, words = parse_numbers(each, marks, dialect.decimal, f"{source}: {name}")
        if list(words) == ["Logged"]:  # HOBO's record of a button or a coupler.
            is_event |= np.array(each) == "Logged"
        else:
            columns.append(Column(name, values, layout.units[at], words))
    is_empty = np.all([np.isnan(each.values) for each in columns], axis=0)
    offset = layout.utc_offset if offset is None else offset
    return Series(times, columns, offset, source)[kept & ~(is_event & is_empty)]


def _of_site(cells: Sequence[str], site: str | None, place: str) -> list[bool]:
    names = [cell.strip().removesuffix(".0e0") for cell in cells]
    sites = sorted({name.casefold(): name for name in names if name}.values())
    if len(sites) < 2:
        return [True] * len(names)
    if site not in sites:
        raise InputError(f"{place} names several sites; give --site {' or '.join(sites[:8])}")
    return [name.casefold() == site.casefold() for name in names]


def _joined(parts: Sequence[Series], source: str) -> Series:
    """Tables that state no zone are taken to keep the clock of the first that does."""
    offset = next((part.utc_offset for part in parts if part.utc_offset is not None), None)
    if len(parts) == 1:
        return parts[0]
    times = np.concatenate(
        [
            part.times + (0 if part.utc_offset is None else (offset or 0) - part.utc_offset)
            for part in parts
        ]
    )
    columns: dict[str, Column] = {}
    start = 0
    for part in parts:
        for column in part.columns:
            blank = Column(column.name, np.full(len(times), np.nan), column.unit)
            whole = columns.setdefault(name_key(column.name), blank)
            values = column.values
            if name_key(column.unit) != name_key(whole.unit) and probe_of(column):
                zero, one = in_standard_unit(replace(whole, values=np.array([0.0, 1.0])))
                values = (in_standard_unit(column) - zero) / (one - zero)
            whole.values[start : start + len(part)] = values
            whole.words.update(Counter(whole.words) + Counter(column.words))
        start += len(part)
    return Series(times, list(columns.values()), offset, source)
