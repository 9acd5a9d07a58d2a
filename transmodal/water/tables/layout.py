"""Where a sheet's header, units, timestamps and data are."""

import re
from collections import Counter
from dataclasses import dataclass

from transmodal.errors import InputError
from transmodal.water.tables import times
from transmodal.water.tables.cells import Rows

_TIME_NAME = re.compile(
    r"date|time|\bday\b|\bhour\b|epoch|datum|zeit|tijd|fecha|hora|일시|일자|날짜|시각|시간|측정일|년월일",
    re.I,
)
_NOT_WHEN_MEASURED = re.compile(r"report|receiv|analy|export|upload|creat|보고|분석|접수", re.I)
_SERIAL_NUMBER = re.compile(r"\s*\((LGR|SEN) S/N.*\)")
_ORDER_HINTS = {"mdy": r"\bm+\Wd+\Wy+\b", "dmy": r"\bd+\Wm+\Wy+\b", "ymd": r"\by+\Wm+\Wd+\b"}
_NO_UNIT = r"-|\d+[sdn]"  # The second is one of RDB's types.
_SEARCHED_ROWS = 300


@dataclass(frozen=True)
class Layout:
    names: list[str]
    units: list[str]
    rows: Rows  # The data, all as wide as the header.
    lines: list[int]
    stamps: list[str]
    time_columns: set[int]
    date_order: str | None  # As the header states it.
    utc_offset: int | None


def _cell(row: list[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def _is_text(cell: str) -> bool:
    return bool(re.search(r"[^\W\d_eE]", cell)) and not times.is_date(cell)


def _find_header(top: Rows) -> tuple[int, int] | None:
    """The header's row and the column of dates."""
    candidates = []
    for column in range(max(map(len, top), default=0)):
        cells = [_cell(row, column) for row in top]
        named = any(_TIME_NAME.search(cell) for cell in cells)
        dated = [times.is_date(times.from_number(each) if named else each) for each in cells]
        for index, row in enumerate(top):
            if sum(dated[:index]) > 3:  # A title may hold a date or two.
                break
            words = len({cell for cell in row if _is_text(cell)})
            if words and not dated[index] and any(dated[index:]) and sum(map(bool, row)) > 1:
                name = cells[index]
                says_time = bool(_TIME_NAME.search(name)) and not _NOT_WHEN_MEASURED.search(name)
                plenty = 2 * sum(dated[index:]) >= sum(map(bool, cells[index:]))
                candidates.append((says_time and plenty, plenty, words, -index, -column))
    if not candidates:
        return None
    *_, index, column = max(candidates)
    return -index, -column


def find_layout(sheet: Rows, source: str) -> Layout | None:
    if (found := _find_header(sheet[:_SEARCHED_ROWS])) is None:
        return None
    start, dates = found
    header = [" ".join(_SERIAL_NUMBER.sub("", cell).split()) for cell in sheet[start]]
    body = [(line, row) for line, row in enumerate(sheet[start + 1 :], start + 2) if any(row)]
    first = next(
        index
        for index, (_, row) in enumerate(body)
        if times.is_date(times.from_number(_cell(row, dates)))
    )
    if first and not any(re.fullmatch(r"[-.,]*\d[-\d.,e]*", cell) for cell in body[0][1]):
        units = [_cell(body[0][1], column) for column in range(len(header))]
        units = ["" if re.fullmatch(_NO_UNIT, unit) else unit for unit in units]
        body = body[first:]
    else:
        units = [""] * len(header)
    clocks = _clock_columns(header, [row for _, row in body[:_SEARCHED_ROWS]], dates)
    rows, lines, stamps = _data(body, sheet[start], dates, clocks, source)
    said = f"{header[dates]} {units[dates]}"
    order = next((each for each, hint in _ORDER_HINTS.items() if re.search(hint, said, re.I)), None)
    said += "".join(f" {header[each]}" for each in clocks)
    zone = re.search(r"\b(UTC|GMT|KST)\b ?([-+][\d:]+)?", said.upper().replace("_", " "))
    offset = times.zone_offset(zone[2] or zone[1]) if zone else None
    return Layout(_distinct(header), units, rows, lines, stamps, {dates, *clocks}, order, offset)


def _clock_columns(header: list[str], rows: Rows, dates: int) -> list[int]:
    """Those that complete the date: a time of day, a zone, or both."""

    def mostly(column: int, test: re.Pattern[str] | None) -> bool:
        cells = [cell for row in rows if (cell := _cell(row, column).removesuffix(".0e0"))]
        return 2 * sum(
            times.is_clock(each) and (not test or bool(test.search(each))) for each in cells
        ) > len(cells)

    found = []
    if not any(times.has_clock(times.from_number(_cell(row, dates))) for row in rows):
        others = [column for column in range(len(header)) if column != dates]
        found += [column for column in others if mostly(column, re.compile("[:시]"))]
        hourly = re.compile(r"(time|hour|시간|시각|측정시간|시)", re.I)
        found += [each for each in others if hourly.fullmatch(header[each]) and mostly(each, None)]
    zones = [at for at, name in enumerate(header) if name.lower() in ("tz_cd", "timezone", "tz")]
    return found[:1] + zones[:1]


def _data(
    body: list[tuple[int, list[str]]], header: list[str], dates: int, clocks: list[int], source: str
) -> tuple[Rows, list[int], list[str]]:
    rows, lines, stamps, day = [], [], [], ""
    width = len(header)
    for line, row in body:
        if len(row) != width:
            if any(map(str.strip, row[width:])) and times.is_date(_cell(row, dates)):
                raise InputError(f"{source}: line {line} has more cells than the header has names")
            row = [*row, *[""] * width][:width]
        cell = row[dates].strip()
        clock = " ".join(row[each].strip().removesuffix(".0e0") for each in clocks).strip()
        if not cell[:1].isdigit() and not times.is_date(cell):
            if cell == header[dates].strip() and cell and row != header:
                raise InputError(f"{source}: line {line} is a header with other columns; split it")
            is_note = _is_text(cell) or _is_text(next(filter(str.strip, row), "note"))
            if not cell and day and times.is_clock(clock):
                cell = day  # Spreadsheets often give the date in each day's first row alone.
            elif is_note:
                continue
        day = cell
        cell = cell if ":" in cell else times.from_number(cell)
        if clock:
            cell = cell if times.has_clock(cell) or ":" not in clock else _without_midnight(cell)
        rows.append(row)
        lines.append(line)
        stamps.append(f"{cell} {clock}".strip())
    return rows, lines, stamps


def _without_midnight(stamp: str) -> str:
    return re.sub(r"[T ]0?0:00(:00)?$", "", stamp)


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(f"{name} {seen[name]}" if name and seen[name] > 1 else name)
    return result
