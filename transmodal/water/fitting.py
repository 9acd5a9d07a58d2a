"""From a table to a soft sensor."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from transmodal.bundle import CONFIG_FILE, Bundle
from transmodal.config import Settings, validate
from transmodal.errors import InputError
from transmodal.report import Report
from transmodal.water.cases import Labels
from transmodal.water.evaluation import Examination
from transmodal.water.inputs import Input, probe_features, with_clock
from transmodal.water.probes import in_standard_unit
from transmodal.water.reporting import METHOD, add_target
from transmodal.water.search import Findings, Search
from transmodal.water.sensor import SoftSensor
from transmodal.water.series import HOUR, Column, Floats, Mask, Series, duration
from transmodal.water.tables import Dialect, Tables, read_series
from transmodal.water.target import Target

FEWEST_LABELS = 12
MOST_INPUTS = 60
_SPARSE = 0.25  # A column with less of the fullest one's values is no probe.


@dataclass
class FitSettings(Settings):
    inputs: list[str] = field(default_factory=list)  # Default: every well-filled column.
    horizon: str | int = 0
    trials: int = 24  # For each target.
    seconds: float = 110  # For the search over all targets.
    seed: int = 1

    def check(self) -> None:
        self.require_positive("trials", "seconds")


@dataclass(frozen=True)
class Study:
    """A sensor whose noise networks are still those of validation, and how it was found."""

    sensor: SoftSensor
    findings: list[Findings]

    def finished(self, layers: Sequence[dict[str, Floats]]) -> SoftSensor:
        pairs = zip(self.findings, layers, strict=True)
        return replace(self.sensor, targets=[found.with_noise(each) for found, each in pairs])

    def finish_in_process(self, seed: int) -> SoftSensor:
        from transmodal.water.noise_network import train_noise

        return self.finished(
            [train_noise(each.noise_examples, each.noise_settings, seed) for each in self.findings]
        )


def _count(column: Column) -> int:
    return int((~np.isnan(column.values)).sum())


def _input_columns(series: Series, targets: Sequence[Column], names: Sequence[str]) -> list[Column]:
    others = [each for each in series.columns if all(each is not target for target in targets)]
    if names:
        columns = [series.column(name) for name in dict.fromkeys(names)]
        for column in columns:
            if not _count(column) or all(column is not other for other in others):
                cause = "is a target" if _count(column) else "has no numbers"
                raise InputError(f"{series.source}: {column.name} {cause}, so it is no input")
    else:
        fullest = max(map(_count, others), default=0)
        filled = [each for each in others if _count(each) > _SPARSE * fullest]
        columns = [each for each in filled if np.nanmax(each.values) > np.nanmin(each.values)]
    if len(columns) > MOST_INPUTS:
        raise InputError(f"{series.source}: has over {MOST_INPUTS} inputs; choose with --inputs")
    return columns


def _labels(series: Series, target: Target, probes: Floats, is_read: Mask, horizon: int) -> Labels:
    times, values = series.times, series.column(target.name).values
    known = target.references(times, values, with_clock(probes, times))
    asked = known.times - horizon
    row = np.searchsorted(times, asked, "right") - 1
    read = times[is_read]
    tolerance = max(HOUR, 2 * np.median(np.diff(read))) if len(read) > 1 else HOUR
    is_fresh = np.searchsorted(read, asked, "right") > np.searchsorted(read, asked - tolerance)
    # A label teaches nothing without readings, or without an earlier sample to start from.
    usable = is_fresh & (asked - 1 >= known.times[0])
    if usable.sum() < FEWEST_LABELS - 1:
        raise InputError(
            f"{series.source}: {target.name} needs {FEWEST_LABELS} samples with probe readings "
            f"{'a horizon before' if horizon else 'beside'} them, and has {usable.sum() + 1}"
        )
    return Labels(known, with_clock(probes[row], known.times), usable, horizon)


def study(series: Series, targets: Sequence[str], settings: FitSettings) -> Study:
    from threadpoolctl import threadpool_limits

    horizon, columns = duration(settings.horizon), [series.column(name) for name in targets]
    if not columns or len({each.name for each in columns}) < len(columns):
        raise InputError("--targets must name each target once")
    for column in columns:
        if not _count(column):
            raise InputError(f"{series.source}: {column.name} has no numbers")
    read = _input_columns(series, columns, settings.inputs)
    inputs = [Input.learn(series.times, each) for each in read]
    is_read = np.any([~np.isnan(in_standard_unit(each)) for each in read or columns], axis=0)
    probes = probe_features(inputs, series)
    learned = list(map(Target.learn, targets, columns, strict=True))
    labels = [_labels(series, each, probes, is_read, horizon) for each in learned]
    import torch  # noqa: F401  # So that the limit below covers its threads too.

    with threadpool_limits(1):  # The matrices are small; whole folds share the cores instead.
        findings = [
            Search(target, own, settings.seed).run(settings.trials, settings.seconds / len(labels))
            for target, own in zip(learned, labels, strict=True)
        ]
    models = [each.model for each in findings]
    return Study(SoftSensor(inputs, models, horizon, series.utc_offset), findings)


def _validation_report(found: Study, series: Series, plots: Path) -> Report:
    report = Report("Soft sensor")
    report.paragraph(
        "These figures are of the last validation fold, from a model fitted to the rows before it. "
        "The search saw that fold, so new data may do worse. The saved model is fitted to all rows."
    )
    report.paragraph(METHOD)
    for index, each in enumerate(found.findings):
        exam = Examination(found.sensor, each.last_fold_model, series, each.last_fold_start)
        add_target(report, plots / str(index), exam.name, exam, each)
    return report


def fit(
    tables: Tables | Series,
    targets: Sequence[str],
    model: str | os.PathLike[str],
    dialect: Dialect | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> SoftSensor:
    """Write the bundle `model`, with `report.html` in it. `settings` are those of FitSettings."""
    chosen, folder = validate(FitSettings, settings, "fit"), Path(model)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        is_sensor = (folder / CONFIG_FILE).is_file() and "sensor" in Bundle.open(folder).config
        if not (is_sensor and overwrite):
            remedy = "add --overwrite to replace it" if is_sensor else "choose another --model"
            raise InputError(f"{folder}: already exists; {remedy}")
    series = read_series(tables, dialect)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        found, new = study(series, targets, chosen), Path(scratch, "model")
        (sensor := found.finish_in_process(chosen.seed)).save(new)
        _validation_report(found, series, Path(scratch)).write(new / "report.html")
        folder.mkdir(exist_ok=True)
        # File by file, which keeps whatever else the user has put there.
        for path in sorted(new.iterdir(), key=lambda each: each.name == CONFIG_FILE):
            path.replace(folder / path.name)
    return sensor
