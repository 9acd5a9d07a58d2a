"""What every model that reads videos shares: batches, long videos, and subtitles."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from transmodal.errors import InputError
from transmodal.lips.cutting import Piece, pieces
from transmodal.lips.measures import active_span, lip_motion
from transmodal.lips.mouths import Track, in_processes, stream_mouths, track_face
from transmodal.lips.text import separator
from transmodal.pictures import FRAME_RATE
from transmodal.runtime import cores, in_groups, progress

BATCH_FRAMES = 1200
_CUE_MARGIN_FRAMES = 5
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Reading:
    """Of one piece."""

    text: str
    confidences: Sequence[float] = ()  # Of each word.


@dataclass(frozen=True)
class Cue:
    start: float  # Seconds.
    end: float
    text: str


class Videos:
    """Their faces are followed in other processes, from the moment that this is built."""

    def __init__(
        self, paths: Iterable[PathLike], cache: PathLike | None = None, jobs: int | None = None
    ) -> None:
        self.paths = [Path(path) for path in paths]
        work = partial(track_face, cache=Path(cache) if cache else None)
        self.tracks = in_processes(work, self.paths, jobs or min(cores(), len(self.paths)) or 1)

    def __enter__(self) -> Videos:
        return self

    def __exit__(self, *_: object) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib remarks on results that were not used.
            self.tracks.close()


class VideoReader:
    language: str
    max_frames: int
    listens = False  # Whether it uses the sound too.

    def read_pieces(self, found: Sequence[Any]) -> list[Reading]:
        raise NotImplementedError

    def activity(self, frames: NDArray[Any]) -> NDArray[Any]:
        return lip_motion(frames)

    def cut(self, path: Path, track: Track | InputError | None) -> Iterator[Piece]:
        if isinstance(track, InputError):
            raise track
        return pieces(stream_mouths(path, track), self.max_frames, self.activity)

    def lipread(self, video: PathLike) -> str:
        """What is said in one video."""
        return self.joined(self.subtitles(video))

    def subtitles(self, video: PathLike) -> list[Cue]:
        (cues,) = self.read_all([video])
        if isinstance(cues, InputError):
            raise cues
        return cues

    def joined(self, cues: Iterable[Cue]) -> str:
        return separator(self.language).join(cue.text for cue in cues)

    def read_all(self, videos: Videos | Iterable[PathLike]) -> Iterator[list[Cue] | InputError]:
        """Each video's cues in order, or the reason why it cannot be read."""
        videos = videos if isinstance(videos, Videos) else Videos(videos)
        cues: list[Cue] = []

        def size(item: Piece | InputError | None) -> int:
            return len(item.frames) if isinstance(item, Piece) else 0

        with progress(None, "reading frames") as bar:
            for group in in_groups(self._pieces_and_ends(videos), size, BATCH_FRAMES):
                found = [each for each in group if isinstance(each, Piece)]
                readings = iter(self.read_pieces(found) if found else ())
                for item in group:
                    if not isinstance(item, Piece):
                        yield item or cues
                        cues = []
                    elif (reading := next(readings)).text:
                        cues.append(self._cue(item, reading.text))
                    bar.update(size(item))

    def _pieces_and_ends(self, videos: Videos) -> Iterator[Piece | InputError | None]:
        for path, track in zip(videos.paths, videos.tracks, strict=True):
            try:
                yield from self.cut(path, track)
                yield None
            except InputError as error:
                yield error

    def _cue(self, piece: Piece, text: str) -> Cue:
        """Timed by the movement, because CTC may write a word long before it is said."""
        first, stop = active_span(self.activity(piece.frames))
        first, stop = (
            max(0, first - _CUE_MARGIN_FRAMES),
            min(len(piece.frames), stop + _CUE_MARGIN_FRAMES),
        )
        return Cue((piece.start + first) / FRAME_RATE, (piece.start + stop) / FRAME_RATE, text)


def srt(cues: Iterable[Cue]) -> str:
    def clock(seconds: float) -> str:
        minutes, rest = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{rest // 1000:02},{rest % 1000:03}"

    return "".join(
        f"{number}\n{clock(cue.start)} --> {clock(cue.end)}\n{cue.text}\n\n"
        for number, cue in enumerate(cues, 1)
    )


def word_confidences(
    spellings: Iterable[str], scores: Iterable[float], spaced: bool
) -> list[float]:
    """The product of the probabilities of each word's tokens."""
    words: list[float] = []
    starts_word = True
    for spelling, score in zip(spellings, scores, strict=False):
        for character in spelling:
            if character != " ":
                words += [0.0] if starts_word or not spaced else []
                words[-1] += score / len(spelling.strip())
            starts_word = character == " "
    return [math.exp(each) for each in words]
