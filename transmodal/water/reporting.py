"""A target's part of a report: trend, noise, their sum, the errors and the search."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from transmodal.report import Report
from transmodal.water.evaluation import SAMPLINGS, Examination, Scores
from transmodal.water.search import Findings
from transmodal.water.series import DAY
from transmodal.water.trend import HOLDING

METHOD = (
    "NMAE is the mean absolute error over the mean of the labels, in percent. The daily and "
    "weekly rows give the model the first label of each day or week as its reference samples, at "
    "once, and average over when the day or week starts. Holding repeats the last such sample. "
    "Plain LightGBM sees the present readings and no samples."
)
_SHOWN_DAYS, _SHOWN_LABELS = 14, 8
_METHODS = {
    "nmae": "trend + noise",
    "nmae_trend": "trend",
    "nmae_holding": "holding",
    "nmae_lightgbm": "plain LightGBM",
}


def add_target(
    report: Report, stem: Path, title: str, exam: Examination, found: Findings
) -> dict[str, Scores]:
    """Plots are saved beside `stem`. Returns the scores by sampling."""
    scores = {name: exam.scores(name) for name in SAMPLINGS}
    report.heading(title)
    report.table(
        [
            "Samples",
            *(f"NMAE, {each}" for each in _METHODS.values()),
            "Over holding",
            "MAE",
            "90% interval covers",
        ],
        [
            [
                name,
                *(f"{getattr(own, each):.2f}" for each in _METHODS),
                f"{own.nmae_ratio:.2f}",
                f"{own.mae:.3g}",
                f"{own.coverage:.1f}%",
            ]
            for name, own in scores.items()
        ],
    )
    if found.model.blend == HOLDING:
        report.paragraph(
            "No trend model beat holding in validation, so the trend holds the last sample."
        )
    if not found.model.noise.scale:
        report.paragraph("The noise network did not help in validation, so it is switched off.")
    _add_curves(report, stem, exam)
    with report.plot(stem.with_name(f"{stem.name}-nmae.png"), "Error", "", "NMAE, %") as axes:
        _draw_bars(axes, scores)
    path = stem.with_name(f"{stem.name}-search.png")
    with report.plot(path, "Search", "trial", "validation error over holding's") as axes:
        errors = np.append(found.trend_errors, found.noise_errors)
        trials, split = np.arange(1, len(errors) + 1), len(found.trend_errors)
        axes.plot(trials[:split], errors[:split], "o", label="trend")
        axes.plot(trials[split:], errors[split:], "o", label="trend + noise")
        axes.plot(
            trials, np.minimum.accumulate(errors), drawstyle="steps-post", label="best so far"
        )
    return scores


def _draw_bars(axes: Any, scores: Mapping[str, Scores]) -> None:
    for index, (field, label) in enumerate(_METHODS.items()):
        heights = [getattr(each, field) for each in scores.values()]
        bars = axes.bar(np.arange(len(scores)) + 0.2 * index - 0.3, heights, 0.19, label=label)
        axes.bar_label(bars, fmt="%.1f")
    axes.set_xticks(range(len(scores)), [f"{name} samples" for name in scores])
    axes.margins(y=0.4)
    axes.legend(ncols=len(_METHODS), loc="upper center")


def _add_curves(report: Report, stem: Path, exam: Examination) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    period, phases = SAMPLINGS["daily"]
    run = exam.estimates(period, phases[0])
    last_labels = exam.label_times[-_SHOWN_LABELS:]
    shown = exam.times >= min(last_labels[0], last_labels[-1] - _SHOWN_DAYS * DAY)
    views = {
        "all": ("Trend + noise, with daily samples", np.ones(len(shown), bool), "value"),
        "trend": ("The last stretch: trend", shown, "trend"),
        "noise": ("The last stretch: noise", shown, "noise"),
        "sum": ("The last stretch: trend + noise", shown, "value"),
    }
    for name, (title, rows, part) in views.items():
        times, labelled = exam.times[rows], exam.label_times >= exam.times[rows][0]
        steps = np.diff(times, prepend=times[0])
        blank = np.where(steps > max(DAY / 4, 4 * np.median(steps)), np.nan, 0)  # Across gaps.
        dates, path = times.astype("datetime64[s]"), stem.with_name(f"{stem.name}-{name}.png")
        with report.plot(path, title, "", "", 2.6) as axes:
            axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
            if part != "noise":
                size = 1.5 if labelled.sum() > 200 else 6
                when = exam.label_times[labelled].astype("datetime64[s]")
                axes.plot(when, exam.labels[labelled], ".k", markersize=size, label="measured")
            label = "predicted" if part == "value" else part
            axes.plot(dates, getattr(run, part)[rows] + blank, linewidth=1, label=label)
            if part == "value":
                ends = run.low[rows] + blank, run.high[rows] + blank
                axes.fill_between(dates, *ends, alpha=0.25, linewidth=0, label="90% interval")
            elif part == "trend":
                axes.plot(dates, run.held[rows] + blank, linewidth=1, label="holding")
