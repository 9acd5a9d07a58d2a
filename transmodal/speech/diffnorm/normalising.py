"""Normalising many sentences, choosing how much noise to use, and measuring what it does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from transmodal.media import Waveform
from transmodal.runtime import in_sorted_batches, progress
from transmodal.scoring.normalise import normalise
from transmodal.shards import Shards
from transmodal.speech.diffnorm.features import Arrays, UnitFeatures, first_frames
from transmodal.speech.diffnorm.networks import Normaliser
from transmodal.speech.diffnorm.settings import DenoisingSettings, Noise
from transmodal.units.quantiser import Quantiser
from transmodal.units.sequences import collapse

Sentence = list[int]

_UNITS_TOGETHER = 3000
_TRIAL_SENTENCES = 200
_MOST_COMPARED = 1000


@dataclass(frozen=True)
class Trial:
    """Distances between unit sequences, in percent."""

    noise: Noise | None  # None for the units as they are.
    changed: float  # From the recording's own units.
    same_words: float  # Between two versions of one sentence.
    other_words: float  # Between different sentences: it must not shrink as the first does.

    @property
    def ratio(self) -> float:
        return self.same_words / max(self.other_words, 1e-9)


def _distance(pairs: Iterable[tuple[Sentence, Sentence]]) -> float:
    return 100 * float(np.mean([Levenshtein.normalized_distance(*pair) for pair in pairs]))


class Normalising:
    def __init__(
        self,
        normaliser: Normaliser,
        settings: DenoisingSettings,
        features: UnitFeatures,
        quantiser: Quantiser,
        seed: int,
    ) -> None:
        self._normaliser, self._settings, self._seed = normaliser, settings, seed
        self._features, self._quantiser, self._audio = features, quantiser, features.corpus.audio

    def units(self, sentences: Sequence[Tensor], noise: Noise, seed: int = 0) -> list[Sentence]:
        rng = torch.Generator().manual_seed(self._seed + seed)
        settings, collapses = self._settings, self._quantiser.kind.collapsed

        def work(batch: list[Tensor]) -> list[Sentence]:
            features = pad_sequence(batch, batch_first=True).to(self._quantiser.device)
            rows = self._normaliser.normalise(features, noise, settings.stride, rng)
            found = (row[: len(each)].cpu().numpy() for row, each in zip(rows, batch, strict=True))
            return [(collapse(each)[0] if collapses else each).tolist() for each in found]

        return in_sorted_batches(work, sentences, len, _UNITS_TOGETHER)

    def store(self, noise: Noise, folder: Path) -> None:
        def make(items: list[int]) -> list[Arrays]:
            found = self.units([self._features.get(each) for each in items], noise, sum(items[:1]))
            return [{"units": np.array(each, np.int16)} for each in found]

        self._features.fill(Shards(folder), "normalising", make)

    def validation_trials(self) -> list[Trial]:
        """Each validation recording against a perturbed copy of itself, which needs no text."""
        chosen = self._features.utterances("valid")[:_TRIAL_SENTENCES]
        waveforms = [
            *map(self._audio.waveform, chosen),
            *(self._audio.perturbed(each, self._seed, 1) for each in chosen),
        ]
        count = len(chosen)
        same = [(place, count + place) for place in range(count)]
        other = [(place, count + (place + count // 2) % count) for place in range(count)]
        return self._trials(waveforms, same, other, self._settings.candidates())

    def speaker_trials(self, noise: Noise) -> list[Trial]:
        """Test recordings by different speakers, if some of them say the same words."""
        chosen = self._audio.select("test", self._features.language)[:_MOST_COMPARED]
        by_words: dict[bool, list[tuple[int, int]]] = defaultdict(list)
        said = [self._audio.utterances[each] for each in chosen]
        texts = [(each.language, normalise(each.text, each.language)) for each in said]
        for first, second in combinations(range(len(said)), 2):
            (language, text), (other_language, other_text) = texts[first], texts[second]
            alike = language == other_language and len(text.split()) == len(other_text.split())
            if text and alike and said[first].speaker != said[second].speaker:
                by_words[text == other_text].append((first, second))
        if len(by_words) < 2:
            return []
        return self._trials(
            map(self._audio.waveform, chosen), by_words[True], by_words[False], [noise]
        )

    def _trials(
        self,
        waveforms: Iterable[Waveform],
        same: list[tuple[int, int]],
        other: list[tuple[int, int]],
        levels: Sequence[Noise],
    ) -> list[Trial]:
        own, features = [], []
        for points in self._quantiser.points(waveforms):
            units, durations = self._quantiser.units_of(points)
            own.append(units.tolist())
            features.append(first_frames(points, durations))
        trials = []
        for noise in progress([None, *levels], "trying noise levels"):
            found = self.units(features, noise) if noise else own
            distances = (_distance((found[a], found[b]) for a, b in each) for each in (same, other))
            trials.append(Trial(noise, _distance(zip(found, own, strict=True)), *distances))
        return trials
