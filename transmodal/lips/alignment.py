"""Word boundaries for a corpus that brings none: phoneme HMMs, trained on it from a flat start.

It needs no pretrained model, so it serves any language. A lip reader's own CTC would not do: on a
small corpus it writes words a second away from where they are said.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from transmodal.lips.clips import Clip
from transmodal.lips.clusters.scenes import read_sound
from transmodal.lips.measures import active_span, lip_motion, lip_shapes
from transmodal.lips.store import MouthCorpus
from transmodal.media import has_sound
from transmodal.pictures import FRAME_RATE
from transmodal.runtime import progress
from transmodal.units.agreement import Span
from transmodal.units.encoders import MfccEncoder
from transmodal.units.sequences import Integers

Floats = NDArray[np.floating[Any]]
# A transcript's words, each with its sounds.
Pronounce = Callable[[str], Sequence[tuple[str, Sequence[str]]]]

_SILENCE = 0
_ROUNDS, _TRAINING_FRAMES = 8, 150_000


def best_path(scores: Floats, optional: NDArray[np.bool_]) -> Integers | None:
    """The state of each frame, through `scores` [time, states] from left to right.

    `optional` states may be passed over; no two are neighbours. None if there are too few frames.
    """
    count = scores.shape[1]
    leaping = np.where(np.roll(optional, 1), 0, -np.inf)
    reached = np.full(count + 2, -np.inf)  # After two that stand before the first state.
    reached[1] = 0
    moves = np.empty(scores.shape, np.int8)
    for frame, row in enumerate(scores):
        ways = np.array([reached[2:], reached[1:-1], reached[:-2] + leaping])
        moves[frame], reached[1], reached[2:] = ways.argmax(axis=0), -np.inf, ways.max(axis=0) + row
    state = count - 1 - int(optional[-1] and reached[-2] > reached[-1])
    if reached[2 + state] == -np.inf:
        return None
    path = np.empty(len(scores), int)
    for frame in reversed(range(len(scores))):
        path[frame] = state
        state -= int(moves[frame, state])
    return path


@dataclass
class _Utterance:
    item: int
    features: Floats
    rate: int  # Frames a second.
    words: list[str]
    states: Integers  # The class of each; silence lies around every word.
    labels: Integers  # The class of each frame, as last estimated.


class _Aligner:
    """Each class is a Gaussian, and all share one covariance."""

    def __init__(self, corpus: MouthCorpus, pronounce: Pronounce, listens: bool) -> None:
        self._corpus, self._pronounce, self._listens = corpus, pronounce, listens
        self._classes: dict[tuple[str, int], int] = {("", 0): _SILENCE}

    def align(self, items: Sequence[int]) -> Iterator[tuple[int, tuple[Span, ...]]]:
        order = np.random.default_rng(0).permutation(items).tolist()
        utterances = map(self._utterance, progress(order, "aligning"))
        sample = [next(utterances)]
        sample += islice(utterances, _TRAINING_FRAMES // len(sample[0].features))
        for _ in progress(range(_ROUNDS), "training the aligner"):
            self._fit(sample)
            for each in sample:
                if (path := self._path(each)) is not None:
                    each.labels = each.states[path]
        for group in (sample, utterances):
            yield from ((each.item, self._spans(each)) for each in group)

    def _utterance(self, item: int) -> _Utterance:
        clip, parts = self._corpus.clips[item], 1 + self._listens  # Lips show too few frames for 2.
        if self._listens:
            sound = read_sound(clip, self._corpus.lengths[item])
            features = MfccEncoder().encode([torch.from_numpy(sound)])[0].numpy()
            activity = features[:, 0]
        else:
            mouths = self._corpus.frames(item)
            features, activity = lip_shapes(mouths), lip_motion(mouths)
        pronounced, states = self._pronounce(clip.text), [_SILENCE]
        for word, sounds in pronounced:
            names = [(sound, part) for sound in sounds or word for part in range(parts)]
            states += [self._classes.setdefault(name, len(self._classes)) for name in names]
            states.append(_SILENCE)
        classes, words = np.array(states), [word for word, _ in pronounced]
        labels = _flat_start(activity, classes[classes != _SILENCE])
        centred = features - features.mean(axis=0)
        return _Utterance(item, centred, parts * FRAME_RATE, words, classes, labels)

    def _fit(self, sample: Sequence[_Utterance]) -> None:
        features = np.concatenate([each.features for each in sample]).astype(float)
        labels = np.concatenate([each.labels for each in sample])
        # The last row stays at the mean of all frames, for classes that the sample lacks.
        means = np.zeros((len(self._classes) + 1, features.shape[1]))
        np.add.at(means, labels, features)
        means /= np.bincount(labels, minlength=len(means))[:, None] + 1
        spread = np.cov((features - means[labels]).T)
        spread += np.diag(1e-3 * spread.diagonal() + 1e-6)
        self._weights = np.linalg.solve(spread, means.T)
        self._offsets = -0.5 * (means.T * self._weights).sum(axis=0)

    def _path(self, each: _Utterance) -> Integers | None:
        known = np.minimum(each.states, len(self._offsets) - 1)
        scores = each.features @ self._weights[:, known] + self._offsets[known]
        return best_path(scores, each.states == _SILENCE)

    def _spans(self, each: _Utterance) -> tuple[Span, ...]:
        if (path := self._path(each)) is None:
            return ()
        silences = np.flatnonzero(each.states == _SILENCE)
        starts = np.searchsorted(path, silences[:-1] + 1) / each.rate
        ends = np.searchsorted(path, silences[1:]) / each.rate
        return tuple(map(Span, starts.tolist(), ends.tolist(), each.words, strict=True))


def _flat_start(activity: Floats, classes: Integers) -> Integers:
    """Equal shares of the stretch from the first active frame to the last."""
    labels, (start, stop) = np.full(len(activity), _SILENCE), active_span(activity)
    labels[start:stop] = classes[np.arange(stop - start) * len(classes) // (stop - start)]
    return labels


def aligned_clips(corpus: MouthCorpus, pronounce: Pronounce) -> list[Clip]:
    """The corpus's clips, with words for all that train: by their sound, or else by their lips."""
    clips = list(corpus.clips)
    groups: dict[bool, list[int]] = {}
    for item in (each for each in corpus.select("train") if not corpus.words(each)):
        groups.setdefault(_is_audible(clips[item]), []).append(item)
    for listens, items in groups.items():
        for item, words in _Aligner(corpus, pronounce, listens).align(items):
            clips[item] = replace(clips[item], words=words)
    return clips


def _is_audible(clip: Clip) -> bool:
    path = Path(clip.audio or clip.video)
    return path.is_file() and has_sound(path) and bool(np.abs(read_sound(clip)).max() > 1e-3)
