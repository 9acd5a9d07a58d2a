"""AutoML for one target: Optuna inside rolling chronological folds."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from transmodal.runtime import cores, in_threads, progress
from transmodal.water.cases import (
    DAILY,
    SCHEDULES,
    UNSAMPLED,
    WEEKLY,
    Exercise,
    Labels,
    first_in_each,
)
from transmodal.water.intervals import Intervals, unrest
from transmodal.water.noise import Noise, NoiseSettings, noise_features
from transmodal.water.series import DAY, Floats
from transmodal.water.target import Target, TargetModel
from transmodal.water.trend import (
    HOLDING,
    Blend,
    Lessons,
    Opinions,
    Trend,
    TrendSettings,
    choose_blend,
    error_ratio,
)

_FIRST_FOLD, _FOLDS = 0.4, 4
_CASES_PER_SCHEDULE = 500
_REMEMBERED = 30
_TREND_RANGES = {
    "penalty": (0.1, 100),
    "recency": (1, 12),
    "swing": (0.1, 3),
    "drift": (0.02, 1.5),
    "sample_noise": (0.02, 2),
    "leaves": (6, 24),
    "learning_rate": (0.04, 0.2),
}
_NOISE_RANGES = {"width": (16, 64), "weight_decay": (0.03, 10)}
_NOISE_SHARE = 0.2  # Of the trials and the time.


def _optimise[S: (TrendSettings, NoiseSettings)](
    default: S,
    ranges: Mapping[str, tuple[float, float]],
    error: Callable[[S], float],
    trials: int,
    seconds: float,
    seed: int,
) -> tuple[S, list[float]]:
    """The geometric mean of the best quarter, which follows chance less than the best one does."""
    import optuna

    def settings(values: Mapping[str, float]) -> S:
        kinds = {each.name: each.type for each in fields(default)}
        typed: dict[str, Any] = {
            name: round(value) if kinds[name] is int else value for name, value in values.items()
        }
        return replace(default, **typed)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=6))
    study.enqueue_trial({name: getattr(default, name) for name in ranges})
    deadline = time.monotonic() + seconds
    for _ in progress(range(trials), "searching"):
        trial = study.ask()
        values = {name: trial.suggest_float(name, *span, log=True) for name, span in ranges.items()}
        study.tell(trial, error(settings(values)))
        if time.monotonic() > deadline:
            break
    errors = [each.values[0] for each in study.trials]
    best = [study.trials[index].params for index in np.argsort(errors)[: 1 + len(errors) // 4]]
    means = {name: float(np.exp(np.log([each[name] for each in best]).mean())) for name in ranges}
    return settings(means), errors


@dataclass(frozen=True)
class Findings:
    """All of a target's model but the final noise network, and what to train that on."""

    model: TargetModel
    noise_settings: NoiseSettings
    noise_examples: dict[str, Floats]  # features, residuals, weights and fold
    trend_settings: TrendSettings
    trend_errors: Floats  # Of each trial, over holding's.
    noise_errors: Floats
    validation_ratio: float
    last_fold_model: TargetModel  # It has seen no label from `last_fold_start` on.
    last_fold_start: int

    def with_noise(self, layers: dict[str, Floats]) -> TargetModel:
        return replace(self.model, noise=replace(self.model.noise, layers=layers))


class Search:
    def __init__(self, target: Target, labels: Labels, seed: int) -> None:
        self._target, self._labels, self._seed = target, labels, seed
        usable = np.flatnonzero(labels.has_readings)
        starts = usable[(np.linspace(_FIRST_FOLD, 1, _FOLDS + 1)[:-1] * len(usable)).astype(int)]
        self._folds = list(map(range, starts, [*starts[1:], len(labels)], strict=True))
        self._lessons = [Lessons(labels, fold.start, seed) for fold in self._folds]
        self._exercises = [
            labels.exercises(fold, (*SCHEDULES, UNSAMPLED), _CASES_PER_SCHEDULE, seed)
            for fold in self._folds
        ]

    def run(self, trials: int, seconds: float) -> Findings:
        noise_trials, noise_seconds = max(1, round(trials * _NOISE_SHARE)), seconds * _NOISE_SHARE
        settings, trend_errors = _optimise(
            TrendSettings(),
            _TREND_RANGES,
            self._trend_error,
            max(1, trials - noise_trials),
            seconds - noise_seconds,
            self._seed,
        )
        trends, opinions = self._out_of_sample(settings, self._exercises)
        exercises = [each for fold in self._exercises for each in fold]
        blend = choose_blend(exercises, opinions)
        predicted = [blend(each) for each in opinions]
        noise = _NoiseSearch(self._exercises, predicted, self._seed)
        noise_settings, noise_errors = _optimise(
            NoiseSettings(), _NOISE_RANGES, noise.error, noise_trials, noise_seconds, self._seed
        )
        last_noise, totals = noise.settle(noise_settings, is_wanted=blend != HOLDING)
        intervals = self._intervals(trends, opinions, totals)
        final = Lessons(self._labels, len(self._labels), self._seed).fit(settings)
        known = self._labels.references

        def model(trend: Trend, count: int) -> TargetModel:
            is_kept = first_in_each(known.times[:count], DAY) | (np.arange(count) == count - 1)
            remembered = known[:count][is_kept][-_REMEMBERED:]
            return TargetModel(self._target, trend, blend, last_noise, intervals, remembered)

        return Findings(
            model(final, len(known)),
            noise_settings,
            noise.examples,
            settings,
            np.array(trend_errors),
            np.array(noise_errors),
            error_ratio(exercises, totals),
            model(trends[-1], self._folds[-1].start),
            int(known.times[self._folds[-1].start]),
        )

    def _out_of_sample(
        self, settings: TrendSettings, exercises: list[list[Exercise]]
    ) -> tuple[list[Trend], list[Opinions]]:
        trends = list(in_threads(lambda each: each.fit(settings), self._lessons, cores()))
        pairs = zip(trends, exercises, strict=True)
        return trends, [trend.opinions(each.cases) for trend, fold in pairs for each in fold]

    def _trend_error(self, settings: TrendSettings) -> float:
        judged = [
            [each for each in fold if each.schedule in (DAILY, WEEKLY)] for fold in self._exercises
        ]
        _, opinions = self._out_of_sample(settings, judged)
        return error_ratio([each for fold in judged for each in fold], list(map(Blend(), opinions)))

    def _intervals(
        self, trends: list[Trend], opinions: list[Opinions], totals: list[Floats]
    ) -> Intervals:
        exercises = [
            (each, trend)
            for trend, fold in zip(trends, self._exercises, strict=True)
            for each in fold
        ]
        signs = [
            unrest(each.cases, said, total, self._target.zero, trend.state_space.weights)
            for (each, trend), said, total in zip(exercises, opinions, totals, strict=True)
        ]
        errors = np.concatenate([each.answers for each, _ in exercises]) - np.concatenate(totals)
        days = np.unique(np.concatenate([each.cases.times for each, _ in exercises]) // DAY)
        return Intervals.fit(np.vstack(signs), errors, len(days))


class _NoiseSearch:
    """Each later fold is predicted by a network that learned the residuals of those before it."""

    def __init__(self, folds: list[list[Exercise]], trend: list[Floats], seed: int) -> None:
        self._exercises = [each for fold in folds for each in fold]
        self._trend, self._seed = trend, seed
        self._fold = [index for index, fold in enumerate(folds) for _ in fold]
        self._features = [noise_features(each.cases) for each in self._exercises]
        residuals = [each.answers - own for each, own in zip(self._exercises, trend, strict=True)]
        self._scale = float(np.abs(np.concatenate(residuals)).mean()) + 1e-9
        sizes = list(map(len, residuals))
        weights = [1 / max(np.abs(each).mean() / self._scale, 0.5) for each in residuals]
        self.examples = {
            "features": np.vstack(self._features),
            "residuals": np.concatenate(residuals) / self._scale,
            "weights": np.repeat(weights, sizes),
            "fold": np.repeat(self._fold, sizes).astype(np.float64),
        }

    def _rolling(self, settings: NoiseSettings) -> tuple[Noise, list[Floats]]:
        from transmodal.water.noise_network import train_noise

        networks = [Noise({}, 0)]
        for fold in range(1, _FOLDS):
            earlier = {
                name: each[self.examples["fold"] < fold] for name, each in self.examples.items()
            }
            networks.append(Noise(train_noise(earlier, settings, self._seed), self._scale))
        pairs = zip(self._fold, self._features, strict=True)
        return networks[-1], [networks[fold].predict(features) for fold, features in pairs]

    def _totals(self, noises: list[Floats], share: float) -> list[Floats]:
        return [trend + share * noise for trend, noise in zip(self._trend, noises, strict=True)]

    def _best_share(self, noises: list[Floats]) -> tuple[float, float]:
        shares = (0, 0.25, 0.5, 0.75)  # Never all: its validation gains partly fail to repeat.
        return min(
            (error_ratio(self._exercises, self._totals(noises, each)), each) for each in shares
        )

    def error(self, settings: NoiseSettings) -> float:
        return self._best_share(self._rolling(settings)[1])[0]

    def settle(self, settings: NoiseSettings, is_wanted: bool) -> tuple[Noise, list[Floats]]:
        """The last fold's network at its best share, and the out-of-sample totals."""
        last, noises = self._rolling(settings)
        error, share = self._best_share(noises)
        share *= is_wanted or error < 0.98
        return replace(last, scale=share * self._scale), self._totals(noises, share)
