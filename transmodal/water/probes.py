"""The common probes: how their columns are named, their units, and what they can really read."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from transmodal.water.series import Column, Floats, name_key


@dataclass(frozen=True)
class Probe:
    name: str
    unit: str
    limits: tuple[float, float]
    spellings: tuple[str, ...]  # Patterns for the start of a heading, the likeliest first.


_END = r"(?![a-z])"
PROBES = (
    Probe("ph", "", (0, 14), (rf"(ph{_END}(?!.*mv)|수소이온)",)),
    Probe(
        "conductivity",
        "µS/cm",
        (0.05, 200_000),
        (r"sp(ec|ecific)?\W?cond", rf"(cond(uct[a-z]+)?{_END}|ec{_END}|(전기)?전도[도율])"),
    ),
    Probe("temperature", "°C", (-5, 60), (rf"((water|w)\W?)?temp(erature)?{_END}|수온|온도",)),
    Probe(
        "dissolved_oxygen",
        "mg/L",
        (0, 50),
        (rf"(?!.*(%|sat|pct|percent))([ol]?do{_END}|(dissolved\W?)?oxygen|용존\W?산소)",),
    ),
    Probe(
        "oxygen_saturation",
        "%",
        (0, 500),
        (rf"(?=.*(%|sat|pct|percent))([ol]?do(sat)?{_END}|(dissolved\W?)?oxygen|용존\W?산소)",),
    ),
    Probe("turbidity", "FNU", (-5, 10_000), (r"turb|탁도",)),
)
_CONVERSIONS = {  # A pattern in the heading, then the factor and the offset.
    "conductivity": ((r"\b(ms|ds)\W?m\b(?<!ms\Wm)|\bms\W?cm", 1000, 0), (r"\bms\Wm\b", 10, 0)),
    "temperature": ((r"(\b|deg)f\b", 5 / 9, -160 / 9),),
}


def _heading(column: Column) -> str:
    text = unicodedata.normalize("NFKC", f"{column.name} {column.unit}")
    return text.casefold().replace("_", " ")


def probe_of(column: Column) -> Probe | None:
    heading = _heading(column)
    found = (each for each in PROBES if any(re.match(name, heading) for name in each.spellings))
    return next(found, None)


def in_standard_unit(column: Column) -> Floats:
    probe = probe_of(column)
    for pattern, factor, offset in _CONVERSIONS.get(probe.name if probe else "", ()):
        if re.search(pattern, _heading(column)):
            return column.values * factor + offset
    return column.values


def counterpart(name: str, probe_name: str, columns: Sequence[Column]) -> Column | None:
    """The column that stands for a model's input: of the same name, or else of the same probe."""
    same_name = [each for each in columns if name_key(each.name) == name_key(name)]
    same_probe = [
        each
        for probe in PROBES
        if probe.name == probe_name
        for spelling in probe.spellings
        for each in columns
        if re.match(spelling, _heading(each))
    ]
    exact = [each for each in same_name if each.name == name]
    return next(iter(exact or same_name or same_probe), None)
