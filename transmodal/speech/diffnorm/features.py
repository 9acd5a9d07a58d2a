"""What DiffNorm reads: for each unit of the target speech, the features of its first frame."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from transmodal.shards import Shards
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.units.quantiser import Quantiser
from transmodal.units.sequences import Integers

Arrays = dict[str, NDArray[Any]]


def first_frames(points: Tensor, durations: Integers) -> Tensor:
    """Scaled to a mean square of 1."""
    chosen = points[np.cumsum(durations) - durations].cpu()
    scaled: Tensor = chosen / chosen.square().mean().sqrt()
    return scaled


class UnitFeatures:
    def __init__(self, corpus: UnitCorpus, folder: Path, language: str = "") -> None:
        """Without a `language`, all are targets."""
        self.corpus, self._shards, self.language = corpus, Shards(folder), language or None

    def utterances(self, split: str) -> list[int]:
        # Validation pairs may all reuse training recordings.
        audio = self.corpus.audio
        return audio.select(split, self.language) or audio.select("train", self.language)[:100]

    def get(self, utterance: int) -> Tensor:
        return torch.from_numpy(self._shards.get("features", utterance)).float()

    def fill(
        self, shards: Shards, title: str, make: Callable[[list[int]], Iterable[Arrays]]
    ) -> None:
        """Store what `make` gives for the training and validation targets of each shard."""
        wanted = {*self.utterances("train"), *self.utterances("valid")}

        def arrays(items: range) -> Iterator[Arrays]:
            made = iter(make([item for item in items if item in wanted]))
            return (next(made) if item in wanted else {} for item in items)

        shards.fill(len(self.corpus.audio.utterances), arrays, title)

    def store(self, quantiser: Quantiser) -> None:
        def extract(items: list[int]) -> Iterator[Arrays]:
            found = quantiser.points(map(self.corpus.audio.waveform, items))
            for item, points in zip(items, found, strict=True):
                yield {"features": first_frames(points, self.corpus.durations(item)).half().numpy()}

        self.fill(self._shards, "features", extract)
