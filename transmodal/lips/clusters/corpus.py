"""An experiment's cluster IDs: for each clip, one sequence for each way of meeting it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from transmodal.files import read_json, write_json
from transmodal.lips.clips import Clip
from transmodal.lips.store import SUMMARY_FILE
from transmodal.shards import Shards
from transmodal.tokens import Tokens
from transmodal.units.sequences import Integers


def store_clusters(
    clips: Sequence[Clip],
    clusters_of: Callable[[range], Iterable[Mapping[str, Integers]]],
    conditions: Sequence[str],
    count: int,
    folder: Path,
) -> None:
    """The first of `conditions` is the main one. An unusable clip has empty sequences."""
    content = Shards(folder).fill(len(clips), clusters_of, "clustering")
    write_json(folder / SUMMARY_FILE, {"digest": content, "conditions": conditions, "count": count})


class ClusterCorpus:
    def __init__(self, folder: Path, clips: Sequence[Clip]) -> None:
        summary = read_json(folder / SUMMARY_FILE)
        self.clips, self._shards = clips, Shards(folder)
        self.conditions: list[str] = summary["conditions"]
        self.count: int = summary["count"]
        self.tokens = Tokens.of_characters(clip.text for clip in clips if clip.split == "train")

    def select(self, split: str) -> list[int]:
        return [at for at, clip in enumerate(self.clips) if clip.split == split and self.length(at)]

    def length(self, item: int) -> int:
        return self._shards.length(self.conditions[0], item)

    def frames(self, item: int, condition: str | None = None) -> Integers:
        return self._shards.get(condition or self.conditions[0], item).astype(np.int64)
