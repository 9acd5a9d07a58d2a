"""Timestamps as loggers write them. Each distinct date and clock is parsed once."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime

import numpy as np

from transmodal.errors import InputError
from transmodal.water.series import DAY, HOUR, MINUTE, Seconds

ORDERS = ("dmy", "mdy", "ymd")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_STAMP = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
    ( \d{{1,4}}\s?[-/.년]\s?\d{{1,2}}\s?[-/.월]\s?(?:\d{{4}}|\d{{1,2}})[.일]?
    | (?:19|20)\d\d[01]\d[0-3]\d
    | \d{{1,4}}(?:st|nd|rd|th)?[-\s.]*{_MONTH}[-\s,]*(?:\d{{4}}|\d{{1,2}})
    | {_MONTH}[-\s]*\d{{1,2}}(?:st|nd|rd|th)?[-\s,]+(?:\d{{4}}|\d\d)
    )[\sT,_]*(.*)""",
    re.I | re.X,
)
_CLOCK = re.compile(
    r"""(?P<before>오전|오후)?\s*(?P<hour>[01]\d|2[0-4]|\d)
    (?:(?:[:.h시]\s?)?(?P<minute>[0-5]\d)(?:(?:[:.분]\s?)?(?P<second>[0-5]\d(?:[.,]\d+)?))?)?[시분초]?
    \s*(?P<after>[ap])?(?(after)\.?m\.?)\s*(?P<zone>.*)""",
    re.I | re.X,
)
_OFFSET = re.compile(r"(?:UTC|GMT)?\s?([-+])([01]?\d):?([0-5]\d)?")
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "KST": 9, "JST": 9, "CET": 1, "CEST": 2, "HST": -10} | {
    f"{region}{kind}T": hours + (kind == "D")
    for region, hours in {"E": -5, "C": -6, "M": -7, "P": -8, "AK": -9}.items()
    for kind in "SD"
}
_EPOCH, _SPREADSHEET_EPOCH = date(1970, 1, 1), date(1899, 12, 30)


def is_date(cell: str) -> bool:
    found = _STAMP.fullmatch(cell.strip())
    return bool(found and (not found[2] or _clock(found[2])))


def has_clock(cell: str) -> bool:
    found = _STAMP.fullmatch(cell.strip())
    return bool(found and found[2] and (clock := _clock(found[2])) and clock[0])


def is_clock(cell: str) -> bool:
    return _clock(cell) is not None


def from_number(cell: str) -> str:
    """Unix seconds or milliseconds, or a spreadsheet's days, as a timestamp. Others are kept."""
    if not re.fullmatch(r"\d+([.,]\d*)?(e0)?", cell := cell.strip()):
        return cell
    number = float(cell.replace(",", "."))
    if is_date(digits := f"{number:.0f}"):
        return digits
    if 20_000 < number < 80_000:
        days = number + (_SPREADSHEET_EPOCH - _EPOCH).days
        return str(np.datetime64(round(days * DAY), "s"))
    seconds = number / 1000 if number > 1e11 else number
    return f"{np.datetime64(round(seconds), 's')}Z" if 1e8 < seconds < 1e10 else cell


def zone_offset(text: str) -> int | None:
    if found := _OFFSET.fullmatch(text):
        return int(f"{found[1]}1") * (int(found[2]) * HOUR + int(found[3] or 0) * MINUTE)
    return _ZONES[text.upper()] * HOUR if text.upper() in _ZONES else None


def _clock(text: str) -> tuple[int, int | None] | None:
    """Seconds since midnight, where hour 24 is the next one, and the offset from UTC."""
    found = _CLOCK.fullmatch(text.strip())
    if not found or (found["zone"] and zone_offset(found["zone"]) is None):
        return None
    hour, half = int(found["hour"]), (found["before"] or found["after"] or "").lower()
    if half:
        hour = hour % 12 + 12 * (half in ("p", "오후"))
    second = round(float((found["second"] or "0").replace(",", ".")))
    return hour * HOUR + int(found["minute"] or 0) * MINUTE + second, zone_offset(found["zone"])


def _day(text: str, order: str) -> int | None:
    """Days since 1970, or None if there is no such day. A full year or a named month overrules."""
    from dateutil.parser import parse

    parts = re.findall(r"\d+", text)
    if text.isdigit():
        parts = [text[:4], text[4:6], text[6:]]
    try:
        if len(parts) == 2:
            moment = parse(text, dayfirst=True)
        else:
            order = "ymd" if len(parts[0]) == 4 else order
            year = "Y" if len(parts[order.index("y")]) == 4 else "y"
            if year == "y" and max(map(len, parts)) == 4:
                return None
            pattern = " ".join(f"%{year if letter == 'y' else letter}" for letter in order)
            moment = datetime.strptime(" ".join(parts), pattern)
    except ValueError:
        return None
    return int((moment.date() - _EPOCH).days)


def _days(texts: Iterable[str], order: str | None, source: str) -> dict[str, int]:
    texts = list(dict.fromkeys(texts))
    readings = {
        each: [_day(text, each) for text in texts] for each in ([order] if order else ORDERS)
    }
    whole = {
        each: [day for day in days if day is not None]
        for each, days in readings.items()
        if None not in days
    }
    if not whole:
        best, days = min(readings.items(), key=lambda item: item[1].count(None))
        raise InputError(
            f"{source}: {texts[days.index(None)]} is not a date in the order {best}"
            + (" (see --date-order)" if order else ", as the others are")
        )
    # With two-digit years, taking the days for years spreads a record over decades.
    spans = {each: max(days) - min(days) for each, days in whole.items()}
    if "ymd" in whole and len(whole) > 1:
        others = [span for each, span in spans.items() if each != "ymd"]
        if spans["ymd"] > max(360, 2 * min(others)):
            del whole["ymd"]
        elif min(others) > max(360, 2 * spans["ymd"]):
            whole = {"ymd": whole["ymd"]}
    first, *rest = whole.values()
    for other in rest:
        if differing := [text for text, a, b in zip(texts, first, other, strict=True) if a != b]:
            raise InputError(
                f"{source}: the order of day and month in {differing[0]} is ambiguous; "
                f"give --date-order {' or '.join(whole)}"
            )
    return dict(zip(texts, first, strict=True))


def parse_times(
    stamps: Sequence[str], lines: Sequence[int], order: str | None, source: str
) -> tuple[Seconds, int | None]:
    """The times on the clock of the earliest one, and its offset if the stamps have any."""
    dates, clock_texts = [], []
    for stamp, line in zip(stamps, lines, strict=True):
        if not (found := _STAMP.fullmatch(stamp)):
            raise InputError(f"{source}: line {line}: '{stamp[:40]}' is not a date and time")
        dates.append(found[1])
        clock_texts.append(found[2])
    clocks = {}
    for text in dict.fromkeys(clock_texts):
        if (clock := _clock(text or "0")) is None:
            line = lines[clock_texts.index(text)]
            raise InputError(f"{source}: line {line}: '{text[:40]}' is not a time of day")
        clocks[text] = clock
    days = _days(dates, order, source)
    times = np.array([days[text] for text in dates]) * DAY
    times += [clocks[text][0] for text in clock_texts]
    offsets = [clocks[text][1] for text in clock_texts]
    stated = next((each for each in offsets if each is not None), None)
    if stated is None:
        return times, None
    ahead = np.array([stated if each is None else each for each in offsets])
    offset = int(ahead[np.argmin(times - ahead)])
    return times - ahead + offset, offset
