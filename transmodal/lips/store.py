"""A corpus's mouth crops, cut once and kept in shards."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from transmodal.errors import InputError
from transmodal.files import read_json, write_json
from transmodal.lips.clips import Clip, read_clips, write_clips
from transmodal.lips.mouths import in_processes, read_mouths
from transmodal.lips.settings import CROP
from transmodal.pictures import FRAME_RATE, Pixels
from transmodal.shards import Shards

SUMMARY_FILE = "summary.json"


@dataclass(frozen=True)
class Word:
    start: int  # Frames.
    stop: int
    text: str


def _mouths_of(clip: Clip, cache: Path | None, most_frames: int) -> Pixels:
    return read_mouths(Path(clip.video), cache, most_frames, clip.frames)


def store_mouths(
    clips: Sequence[Clip],
    folder: Path,
    max_seconds: float,
    max_bad_clips: float,
    cache: Path | None,
    jobs: int,
) -> None:
    """Unusable clips are left out, up to the share `max_bad_clips`."""
    shards, allowed = Shards(folder), int(max_bad_clips * len(clips))
    read = partial(_mouths_of, cache=cache, most_frames=round(max_seconds * FRAME_RATE))
    faults = 0

    def crop(items: range) -> Iterator[dict[str, Pixels]]:
        nonlocal faults
        for found in in_processes(read, [clips[item] for item in items], jobs):
            if isinstance(found, InputError):
                faults += 1
                if faults > allowed:
                    raise InputError(f"{found} (max_bad_clips lets such clips be left out)")
                print(f"   left out {found}", file=sys.stderr)
                found = np.zeros((0, CROP, CROP), np.uint8)
            yield {"mouths": found}

    content = shards.fill(len(clips), crop, "cropping")
    write_clips(folder, clips)
    frames = [shards.length("mouths", item) for item in range(len(clips))]
    if (bad := frames.count(0)) > allowed:  # Each job has counted only its own.
        first = clips[frames.index(0)].video
        raise InputError(f"{bad} clips are unusable, such as {first}; raise max_bad_clips")
    for split in {clip.split for clip in clips}:
        if not any(count for count, clip in zip(frames, clips, strict=True) if clip.split == split):
            raise InputError(f"no {split} clip is usable")
    write_json(folder / SUMMARY_FILE, {"digest": content, "frames": frames})


class MouthCorpus:
    """Reads what `store_mouths` wrote. Items are positions in `clips`."""

    def __init__(self, folder: Path, aligned: Path | None = None) -> None:
        """`aligned` holds the same clips with their words found."""
        self.clips = read_clips(aligned or folder)
        self.lengths: list[int] = read_json(folder / SUMMARY_FILE)["frames"]
        self._shards = Shards(folder)

    def select(self, split: str) -> list[int]:
        return [
            item
            for item, clip in enumerate(self.clips)
            if clip.split == split and self.lengths[item]
        ]

    def frames(self, item: int, start: int = 0, stop: int | None = None) -> Pixels:
        return self._shards.part(
            "mouths", item, start, self.lengths[item] if stop is None else stop
        )

    def words(self, item: int) -> list[Word]:
        """Empty unless the corpus is aligned, and the alignment lies within the clip."""
        words = [
            Word(round(start * FRAME_RATE), min(round(end * FRAME_RATE), self.lengths[item]), text)
            for start, end, text in self.clips[item].words
        ]
        return words if all(0 <= word.start < self.lengths[item] for word in words) else []
