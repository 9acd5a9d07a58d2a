"""What a corpus of videos with graphs lists."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from transmodal.errors import InputError
from transmodal.pictures import Pixels, stream_frames
from transmodal.video.graphs import Graph
from transmodal.video.settings import ClipShape

MOST_FRAMES = 5000


@dataclass(frozen=True)
class Video:
    id: str
    split: str
    graph: Graph  # Counting frames at the model's rate.
    frames: Callable[[], Pixels]  # [frame, row, column, colour], at the model's rate and size.
    # False if later scenes take time to come true, so that no clip should start within them.
    opens_anywhere: bool = True


def decoded(path: Path, clip: ClipShape, start: int = 0, count: int | None = None) -> Pixels:
    """A video that is too short for one clip repeats its last frame."""
    stream = stream_frames(path, colour=True, rate=clip.rate, size=clip.size)
    frames = list(islice(stream, start, start + (count or MOST_FRAMES + 1)))
    if not 0 < len(frames) <= MOST_FRAMES:
        cause = (
            f"has over {MOST_FRAMES} frames; cut it" if frames else "ends before its graph begins"
        )
        raise InputError(f"{path}: {cause}")
    return np.stack(frames + frames[-1:] * (clip.frames - len(frames)))
