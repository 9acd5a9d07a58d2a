"""GRID: `s<N>/<id>.mpg` clips, and `<id>.align` word alignments in `align/` or `align/s<N>/`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_text
from transmodal.lips.clips import Clip
from transmodal.speech.pairs import Pair, Side, unpaired
from transmodal.units.agreement import Span, spoken

_TICKS_PER_SECOND = 25_000
_CLIP_SUFFIXES = (".mpg", ".mp4")


class Grid:
    provenance = "The recordings are real: GRID (Cooke, Barker, Cunningham and Shao, 2006)."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: the GRID folder")
        files = sorted(location.resolve().rglob("[!.]*"))
        alignments: dict[str, list[Path]] = {}
        for path in files:
            if path.suffix.lower() == ".align":
                alignments.setdefault(path.stem, []).append(path)
        self._clips: dict[str, tuple[Path, Path]] = {}
        for clip in (path for path in files if path.suffix.lower() in _CLIP_SUFFIXES):
            found, speaker = alignments.get(clip.stem, []), clip.parent.name
            # Speakers can share a sentence, and so a file name.
            own = [path for path in found if speaker in path.parts[-3:]] or found
            if len(own) != 1:
                raise InputError(f"{clip}: needs one {clip.stem}.align, but has {len(own)}")
            self._clips[f"{speaker}-{clip.stem}"] = clip, own[0]
        if not self._clips:
            raise InputError(f"{location}: has no .mpg or .mp4 clips below it, so it is not GRID")

    def files(self) -> list[Path]:
        return [path for both in self._clips.values() for path in both]

    def alignments(self) -> dict[str, list[Span]]:
        return {name: _read_alignment(path) for name, (_, path) in self._clips.items()}

    def clips(self) -> Iterator[Clip]:
        for name, spans in self.alignments().items():
            video, words = self._clips[name][0], tuple(spoken(spans))
            text = " ".join(word.label for word in words)
            yield Clip(name, "train", str(video), text, video.parent.name, words)

    def pairs(self, folder: Path, jobs: int) -> list[Pair]:
        return [
            unpaired(clip.id, clip.split, Side("en", clip.video, clip.text, clip.speaker))
            for clip in self.clips()
        ]


def _read_alignment(path: Path) -> list[Span]:
    rows = list(filter(None, map(str.split, read_text(path).lower().splitlines())))
    if not rows:
        raise InputError(f"{path}: is empty")
    try:
        return [
            Span(float(start) / _TICKS_PER_SECOND, float(end) / _TICKS_PER_SECOND, word)
            for start, end, word in rows
        ]
    except ValueError:
        raise InputError(f"{path}: expected lines of `start end word`") from None
