"""What a table holds, and what is wrong with it."""

from itertools import combinations
from typing import Any

import numpy as np

from transmodal.water.inputs import Input
from transmodal.water.probes import probe_of
from transmodal.water.series import Column, Series
from transmodal.water.tables import Dialect, Tables, read_rows

_GAP_STEPS = 3
_LISTED_GAPS = 20
_MIRROR_CORRELATION, _MIRROR_ROWS = 0.9999, 5000


def inspect(tables: Tables, dialect: Dialect | None = None) -> dict[str, Any]:
    rows = read_rows(tables, dialect or Dialect())
    series = Series.gathered(rows.times, rows.columns, rows.utc_offset, rows.source)
    steps = np.diff(series.times)
    step = float(np.median(steps)) if len(steps) else 0.0
    gaps = np.flatnonzero(steps > _GAP_STEPS * step)
    longest = np.sort(gaps[np.argsort(-steps[gaps], kind="stable")[:_LISTED_GAPS]])
    start, end = series.iso(series.times[[0, -1]])
    return {
        "rows": len(series),
        "start": start,
        "end": end,
        "step_seconds": step,
        "columns": [each.name for each in series.columns],
        "repeated_times": len(rows) - len(series),
        "steps_back": int((np.diff(rows.times) < 0).sum()),
        "gap_count": len(gaps),
        "gaps": [
            dict(zip(("after", "until"), series.iso(series.times[at : at + 2]), strict=True))
            | {"hours": round(steps[at] / 3600, 2)}
            for at in longest
        ],
        "faults": {each.name: _faults(series, each) for each in series.columns},
        "details": {each.name: _details(each) for each in series.columns},
        "mirrors": _mirrors(series),
    }


def _faults(series: Series, column: Column) -> dict[str, int]:
    if np.isnan(column.values).all():
        return {"missing": len(series), "out_of_range": 0, "stuck": 0}
    usual = Input.learn(series.times, column)
    found = usual.faults(series.times, usual.readings(series))
    return {fault: int(rows.sum()) for fault, rows in found.items()}


def _details(column: Column) -> dict[str, Any]:
    values, probe = column.values[~np.isnan(column.values)], probe_of(column)
    figures = np.percentile(values, [0, 50, 100]).tolist() if len(values) else [None] * 3
    words = sorted(column.words.items(), key=lambda item: (-item[1], item[0]))
    return {
        "unit": column.unit,
        "probe": probe.name if probe else None,
        "values": len(values),
        **dict(zip(("least", "median", "most"), figures, strict=True)),
        "words": dict(words[:5]),
    }


def _mirrors(series: Series) -> list[list[str]]:
    """Pairs in which one column is the other rescaled. Such an input would give a target away."""
    found = []
    for pair in combinations(series[:: len(series) // _MIRROR_ROWS + 1].columns, 2):
        both = np.stack([each.values for each in pair])
        both = both[:, ~np.isnan(both).any(axis=0)]
        is_telling = both.shape[1] >= 10 and np.ptp(both, axis=1).all()
        if is_telling and abs(np.corrcoef(*both).flat[1]) >= _MIRROR_CORRELATION:
            found.append([each.name for each in pair])
    return found


def in_words(found: dict[str, Any]) -> str:
    lines = [
        f"{found['rows']} rows from {found['start']} to {found['end']}, "
        f"every {found['step_seconds']:g} s",
        f"gaps: {found['gap_count']}; repeated times: {found['repeated_times']}; "
        f"steps back in time: {found['steps_back']}",
    ]
    for name, own in found["details"].items():
        parts = [f"{own['values']} values"]
        if own["values"]:
            parts.append(f"{own['least']:g} to {own['most']:g} {own['unit']}".strip())
        parts += [
            f"{n} {fault.replace('_', ' ')}" for fault, n in found["faults"][name].items() if n
        ]
        parts += [f"{n} x {word[:20]!r}" for word, n in own["words"].items()]
        lines.append(f"{name}: {', '.join(parts)}")
    lines += [f"{first} mirrors {second}" for first, second in found["mirrors"]]
    return "\n".join(lines)
