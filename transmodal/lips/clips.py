"""Clips of a talking face with their transcripts: what a lip-reading corpus lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.manifest import read_manifest, write_manifest
from transmodal.pictures import FRAME_RATE, WHOLE
from transmodal.splits import SPLITS, fill_splits
from transmodal.units.agreement import Span

_MANIFEST = "clips.jsonl"


@dataclass(frozen=True)
class Clip:
    id: str
    split: str
    video: str
    text: str
    speaker: str = ""
    words: tuple[Span, ...] = ()  # In seconds, without the silences.
    audio: str = ""  # Where the sound is not in the video.
    clusters: tuple[int, ...] = ()  # One for each frame, where the corpus brings them.
    window: tuple[float, float] | None = None  # Seconds, where it is only part of the video.

    @property
    def frames(self) -> slice:
        return slice(*(round(each * FRAME_RATE) for each in self.window)) if self.window else WHOLE


def write_clips(folder: Path, clips: Iterable[Clip]) -> None:
    write_manifest(folder / _MANIFEST, clips)


def read_clips(folder: Path) -> list[Clip]:
    return list(read_manifest(folder / _MANIFEST, Clip))


class ClipCorpus(Protocol):
    """Registered in `transmodal.corpora`. `Options` is the dataclass of the config's `corpus`."""

    Options: ClassVar[type[Any]]
    provenance: str

    def __init__(self, location: Path | None, options: Any) -> None: ...

    def files(self) -> Iterable[Path]:
        """The raw files, so that a change to one is noticed."""

    def clips(self) -> Iterable[Clip]: ...


@dataclass
class ClipSplits(Settings):
    valid: float
    test: float
    most_clips: int

    def check(self) -> None:
        self.require_positive("valid", "test", "most_clips")
        if self.valid + self.test >= 1:
            raise ValueError("valid and test must leave something to train on")

    def complete(self, clips: Sequence[Clip], source: object) -> list[Clip]:
        """Take valid and test out of train where the corpus has none; refuse a video in two."""
        first: dict[str, Clip] = {}
        for clip in clips:
            if (other := first.setdefault(clip.video, clip)).split != clip.split:
                raise InputError(
                    f"{source}: {other.id} ({other.split}) and {clip.id} ({clip.split}) "
                    "are the same video"
                )
        ids, given = [clip.id for clip in clips], [clip.split for clip in clips]
        videos = ([clip.video] for clip in clips)
        splits = fill_splits(ids, given, videos, self.valid, self.test, self.most_clips)
        if missing := [split for split in SPLITS if split not in splits]:
            raise InputError(f"{source}: too few clips: none is left for {' or '.join(missing)}")
        return [replace(clip, split=split) for clip, split in zip(clips, splits, strict=True)]
