"""The ways in which the clusters recipe meets each clip, and their cluster IDs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from transmodal.lips.clusters.coder import Coder
from transmodal.lips.clusters.corpus import store_clusters
from transmodal.lips.clusters.scenes import Scene, Scenes
from transmodal.runtime import on_each_core, progress
from transmodal.units.sequences import Integers


@dataclass(frozen=True)
class Condition:
    title: str
    sees: bool
    hears: bool
    is_noisy: bool = False


CONDITIONS = {
    "audio_visual": Condition("Sound and picture", True, True),
    "audio": Condition("Sound alone", False, True),
    "video": Condition("Picture alone", True, False),
    "noisy_audio": Condition("Noisy sound alone", False, True, True),
    "noisy_audio_visual": Condition("Noisy sound and picture", True, True, True),
}


def possible(sees: bool, hears: bool) -> list[str]:
    return [name for name, each in CONDITIONS.items() if each.sees <= sees and each.hears <= hears]


@dataclass(frozen=True)
class Viewings:
    scenes: Scenes
    conditions: Sequence[str]
    snr: float
    seed: int

    def of(self, item: int) -> Iterator[Scene]:
        """One for each condition. The noisy ones share their noise."""
        whole = self.scenes.get(item)
        for condition in (CONDITIONS[name] for name in self.conditions):
            sound = whole.sound if condition.hears else None
            if sound is not None and condition.is_noisy:
                sound = self.scenes.noisy(sound, self.snr, np.random.default_rng([self.seed, item]))
            yield Scene(whole.mouths if condition.sees else None, sound)

    def sample(self) -> Iterator[Scene]:
        """Of the training clips, in random order."""
        items = np.random.default_rng(self.seed).permutation(self.scenes.select("train")).tolist()
        return (scene for item in progress(items, "sampling") for scene in self.of(item))

    def store(self, coder: Coder, folder: Path) -> None:
        def clusters(item: int) -> dict[str, Integers]:
            if not self.scenes.length(item):
                return {name: np.zeros(0, np.int32) for name in self.conditions}
            found = (coder.clusters(scene).astype(np.int32) for scene in self.of(item))
            return dict(zip(self.conditions, found, strict=True))

        def of_shard(items: range) -> list[dict[str, Integers]]:
            return on_each_core(clusters, items)

        store_clusters(self.scenes.clips, of_shard, self.conditions, len(coder.centroids), folder)
