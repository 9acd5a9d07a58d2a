"""A metric's value with its 95% interval, and the paired test between two systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from transmodal.scoring import normalise
from transmodal.scoring.metrics import Counts, Metric

_RESAMPLES, _SEED = 1000, 12345


@dataclass(frozen=True)
class Score:
    score: float
    interval: tuple[float, float]
    sentences: int
    signature: str
    against: float | None = None  # The other system's score, in a paired test.
    p_value: float | None = None

    def __str__(self) -> str:
        low, high = self.interval
        style = ".4f" if 0 < abs(high) < 1 else ".2f"  # COMET is not in percent.
        text = f"{self.score:{style}} (95%: {low:{style}} to {high:{style}}; "
        text += f"{self.sentences} sentences)"
        if self.against is not None:
            text += f", against {self.against:{style}}: p = {self.p_value:.3f}"
        return f"{text}\n{self.signature}"


def score(
    metric: Metric,
    references: Sequence[Any],
    hypotheses: Sequence[Any],
    against: Sequence[Any] | None = None,
    recogniser: str | None = None,
    sources: Sequence[str] | None = None,
) -> Score:
    """Score aligned lists. `recogniser` names what transcribed the hypotheses, if anything did."""
    normalises = metric.normalises or recogniser is not None

    def prepared(texts: Sequence[Any]) -> Sequence[Any]:
        if not normalises:
            return texts
        return tuple(
            normalise.normalise(each, metric.language) if isinstance(each, str) else prepared(each)
            for each in texts
        )

    def measured(system: Sequence[Any]) -> tuple[float, Counts]:
        counts = np.array(metric.counts(prepared(references), prepared(system), sources), float)
        rng = np.random.default_rng(_SEED)  # The same draws for each system pair the test.
        draws = (rng.integers(len(counts), size=len(counts)) for _ in range(_RESAMPLES))
        resampled = [
            metric.value(np.bincount(draw, minlength=len(counts)) @ counts) for draw in draws
        ]
        return metric.value(counts.sum(axis=0)), np.array(resampled)

    value, resampled = measured(hypotheses)
    other = p_value = None
    if against is not None:
        other, other_resampled = measured(against)
        as_extreme = np.abs(resampled - other_resampled - (value - other)) >= abs(value - other)
        p_value = (int(as_extreme.sum()) + 1) / (_RESAMPLES + 1)
    signature = [
        metric.signature(),
        f"lang:{metric.language}",
        f"norm:{normalise.VERSION if normalises else 'none'}",
        f"bs:{_RESAMPLES}|seed:{_SEED}",
        *([f"asr:{recogniser}"] if recogniser else []),
    ]
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return Score(value, (low, high), len(references), "|".join(signature), other, p_value)


def percent(outcomes: Sequence[Sequence[bool]]) -> Score:
    """The share that are true. Those of one item are resampled together."""
    counts = np.array([(sum(each), len(each)) for each in outcomes])
    draws = np.random.default_rng(_SEED).integers(len(counts), size=(_RESAMPLES, len(counts)))
    totals = np.vstack([counts.sum(axis=0), counts[draws].sum(axis=1)])
    value, *resampled = (100 * totals[:, 0] / totals[:, 1].clip(1)).tolist()
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return Score(value, (low, high), len(counts), f"bs:{_RESAMPLES}|seed:{_SEED}")
