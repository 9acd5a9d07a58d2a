"""Training batches for the three networks that read graphs."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from transmodal.video.store import Store
from transmodal.video.windows import Window, Windows

_LOCATED = 16  # Windows of each batch.
_PINNED_SHARE = 0.15  # Of the windows, in which some boxes are given at random.


def identity(window: Window) -> int:
    """Equal for equal graphs, whatever the order of their objects."""
    names = [sorted(filter(None, each)) for each in window.words.tolist()]
    objects = [(frame, names[each]) for frame, each in np.argwhere(window.visible).tolist()]
    triplets = [
        (frame, names[a], names[b], kind)
        for frame, a, b, kind in np.argwhere(window.relations).tolist()
    ]
    return zlib.crc32(repr((sorted(objects), sorted(triplets))).encode())


class Lessons:
    """Windows that open a video, then windows that continue from their first frames."""

    def __init__(self, store: Store, split: str, continues: bool) -> None:
        self._store, self._places = store, store.openings(split)
        self._openings = len(self._places)
        self._places += store.continuations(split) if continues else []

    def __len__(self) -> int:
        return len(self._places)

    def _drawn(
        self, items: Sequence[int], rng: np.random.Generator
    ) -> tuple[list[tuple[int, int]], list[Window], Tensor]:
        """Each window's video and start, its graph, and how many of its frames are known."""
        chosen = zip((self._places[each] for each in items), rng.random(len(items)), strict=True)
        places = [(video, starts[int(share * len(starts))]) for (video, starts), share in chosen]
        counts = np.where(rng.random(len(items)) < 0.25, 1, self._store.clip.overlap)
        known = torch.from_numpy(counts * (np.array(items) >= self._openings))
        return places, [self._store.window(*each) for each in places], known

    def for_sgclip(self, items: Sequence[int], rng: np.random.Generator) -> dict[str, Tensor]:
        places, windows, _ = self._drawn(items, rng)
        return Windows.of(windows)._asdict() | {
            "features": self._store.grids(
                self._store.feature_name, places, self._store.clip.frames
            ),
            "identities": torch.tensor(list(map(identity, windows))),
        }

    def for_planner(self, items: Sequence[int], rng: np.random.Generator) -> dict[str, Tensor]:
        places, windows, known = self._drawn(items, rng)
        batch = Windows.of(windows)
        count, frames, objects = batch.visible.shape
        is_pinned = (
            (rng.random((count, 1, 1)) < _PINNED_SHARE)
            & (rng.random((count, 1, objects)) < 0.5)
            & (rng.random((count, frames, 1)) < 2 * rng.random((count, 1, 1)) ** 2)
        )
        is_given = (torch.arange(frames) < known[:, None])[..., None] | torch.from_numpy(is_pinned)
        latents = self._store.grids("latents", places[:_LOCATED], 1)[:, 0]
        return batch._asdict() | {"is_given": is_given, "latents": latents}

    def for_denoiser(self, items: Sequence[int], rng: np.random.Generator) -> dict[str, Tensor]:
        places, windows, known = self._drawn(items, rng)
        latents = self._store.grids("latents", places, self._store.clip.frames)
        return Windows.of(windows)._asdict() | {"latents": latents, "known_count": known}
