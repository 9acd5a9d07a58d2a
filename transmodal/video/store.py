"""Each video's latents, image features and graph as arrays, from which training cuts windows."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from transmodal.config import validate
from transmodal.files import read_versioned, write_json
from transmodal.runtime import in_groups, in_threads
from transmodal.shards import Shards
from transmodal.video.settings import ClipShape
from transmodal.video.videos import Video
from transmodal.video.vocabulary import Vocabulary
from transmodal.video.windows import Window

if TYPE_CHECKING:
    from transmodal.video.autoencoder import Autoencoder
    from transmodal.video.image_encoders import ImageEncoder

FORMAT_VERSION = 1
SUMMARY_FILE = "summary.json"
_PIXELS_AT_A_TIME = 1 << 21


@dataclass
class Summary:
    clip: ClipShape
    vocabulary: Vocabulary
    splits: list[str]
    opens_anywhere: list[bool]
    has_boxes: bool
    digest: str
    format_version: int = FORMAT_VERSION


def fill_store(
    folder: Path,
    videos: Sequence[Video],
    clip: ClipShape,
    autoencoder: Autoencoder,
    image_encoder: ImageEncoder,
    jobs: int,
) -> None:
    vocabulary = Vocabulary.of(each.graph for each in videos)

    def arrays(items: range) -> Iterator[dict[str, Any]]:
        read = in_threads(lambda item: (videos[item].graph, videos[item].frames()), items, jobs)
        for group in in_groups(read, lambda each: each[1].size // 3, _PIXELS_AT_A_TIME):
            frames = np.concatenate([each for _, each in group])
            made = {"latents": autoencoder.encode(frames)}
            if (features := image_encoder(frames, made["latents"])) is not made["latents"]:
                made["features"] = features
            stored, start = {name: each.half().cpu().numpy() for name, each in made.items()}, 0
            for graph, own in group:
                rows, start = slice(start, start + len(own)), start + len(own)
                window = Window.of(graph, vocabulary, 0, len(own))
                yield window._asdict() | {name: each[rows] for name, each in stored.items()}

    digest = Shards(folder).fill(len(videos), arrays, "encoding")
    summary = Summary(
        clip,
        vocabulary,
        [each.split for each in videos],
        [each.opens_anywhere for each in videos],
        any(each.graph.boxes for each in videos if each.split == "train"),
        digest,
    )
    write_json(folder / SUMMARY_FILE, asdict(summary))


class Store:
    def __init__(self, folder: Path) -> None:
        path, self._shards = folder / SUMMARY_FILE, Shards(folder)
        self.summary = validate(Summary, read_versioned(path, FORMAT_VERSION), str(path))
        self.clip, self.vocabulary = self.summary.clip, self.summary.vocabulary
        self.feature_name = "features" if self._shards.has("features", 0) else "latents"

    def channels(self, name: str) -> int:
        return int(self._shards.part(name, 0, 0, 1).shape[1])

    def openings(self, split: str) -> list[tuple[int, range]]:
        """Videos, each with frames at which a clip may open. Longer ones are listed more often."""
        return [
            (item, starts)
            for item, starts in self.continuations(split)
            if self.summary.opens_anywhere[item]
        ] + [
            (item, range(1))
            for item, own in enumerate(self.summary.splits)
            if own == split and not self.summary.opens_anywhere[item]
        ]

    def continuations(self, split: str) -> list[tuple[int, range]]:
        stride, found = self.clip.frames // 2 + 1, []
        for item in (item for item, own in enumerate(self.summary.splits) if own == split):
            starts = range(self._shards.length("visible", item) - self.clip.frames + 1)
            found += [(item, starts[at : at + stride]) for at in starts[::stride]]
        return found

    def window(self, item: int, start: int) -> Window:
        timed = (
            self._shards.part(name, item, start, start + self.clip.frames)
            for name in Window._fields[1:]
        )
        return Window(self._shards.get("words", item), *timed)

    def grids(self, name: str, places: Sequence[tuple[int, int]], frames: int) -> Tensor:
        """Latents or features, from each video and start."""
        parts = [self._shards.part(name, item, start, start + frames) for item, start in places]
        return torch.from_numpy(np.stack(parts)).float()
