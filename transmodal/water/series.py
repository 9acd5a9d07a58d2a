"""Measurements in time order, as every part of the soft sensor takes them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError

Floats = NDArray[np.float64]
Seconds = NDArray[np.int64]
Mask = NDArray[np.bool_]

MINUTE, HOUR, DAY = 60, 3600, 86400
_FADING_STEPS = 30
_UNITS = {"s": 1, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


def duration(text: str | int) -> int:
    """Seconds, from such as `90m`, `6h` or `1d`."""
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)", str(text).strip().lower())
    if found and found[2] in _UNITS:
        return round(float(found[1]) * _UNITS[found[2]])
    if str(text) != "0":
        raise InputError(f"'{text}' is not a duration; write it like 30s, 90m, 6h or 1d")
    return 0


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing and punctuation."""
    return re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Column:
    name: str
    values: Floats  # NaN where there is none.
    unit: str = ""
    words: dict[str, int] = field(default_factory=dict)  # What stood in place of numbers.


@dataclass(frozen=True)
class Series:
    times: Seconds  # Rising. Since 1970 on the table's own clock, which is `utc_offset` ahead.
    columns: Sequence[Column]
    utc_offset: int | None = None
    source: str = "the table"

    @classmethod
    def gathered(
        cls, times: Seconds, columns: Iterable[Column], utc_offset: int | None, source: str
    ) -> Series:
        """Sort the rows. Those of one time become one, with the median of values that differ."""
        unique, place = np.unique(times, return_inverse=True)

        def merged(values: Floats) -> Floats:
            order = np.lexsort([values, place])  # NaN sorts last.
            first = np.searchsorted(place[order], np.arange(len(unique)))
            count = np.bincount(place, ~np.isnan(values)).astype(np.int64).clip(1)
            ordered = values[order]
            return np.asarray((ordered[first + (count - 1) // 2] + ordered[first + count // 2]) / 2)

        if not np.array_equal(unique, times):
            columns = [replace(each, values=merged(each.values)) for each in columns]
        return cls(unique, list(columns), utc_offset, source)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask) -> Series:
        columns = [replace(each, values=each.values[rows]) for each in self.columns]
        return replace(self, times=self.times[rows], columns=columns)

    def find(self, name: str) -> Column | None:
        """The column of that name, or else the only one that has it before a unit."""
        key = name_key(name)
        for found in (
            [each for each in self.columns if each.name == name],
            [each for each in self.columns if name_key(each.name) == key],
            [each for each in self.columns if name_key(without_unit(each.name)) == key],
        ):
            if len(found) == 1:
                return found[0]
        return None

    def column(self, name: str) -> Column:
        if (found := self.find(name)) is None:
            names = ", ".join(each.name for each in self.columns)
            raise InputError(f"{self.source}: has no column {name}; it has {names[:300]}")
        return found

    def with_values(self, name: str, values: Floats) -> Series:
        old = self.column(name)
        columns = [replace(old, values=values) if each is old else each for each in self.columns]
        return replace(self, columns=columns)

    def with_units_in_names(self) -> Series:
        columns = [
            Column(f"{each.name} ({each.unit})", each.values) if each.unit else each
            for each in self.columns
        ]
        return replace(self, columns=columns)

    def iso(self, times: Seconds) -> list[str]:
        """ISO 8601, with the offset if the table states one."""
        texts: list[str] = np.datetime_as_string(times.astype("datetime64[s]")).tolist()
        if self.utc_offset is None:
            return texts
        zone = str(timezone(timedelta(seconds=self.utc_offset)))[3:] or "+00:00"
        return [text + zone for text in texts]


def without_unit(name: str) -> str:
    return re.split(r"\s*[(\[,]|\s+\S*[/°%]", name)[0] or name


def fading_sums(values: Floats, fading: float) -> Floats:
    """Each value plus the earlier ones, `fading` times as much for each step back."""
    return np.convolve(np.append(values, 0), fading ** np.arange(_FADING_STEPS))[: len(values)]
