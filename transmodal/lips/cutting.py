"""Cutting a long video where the mouth rests, into pieces of the length that a model knows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transmodal.lips.measures import moving_average

_REST_FRAMES = 15
_SHORTEST_FRAMES = 4  # Too few to hold a word.
Activity = Callable[[NDArray[Any]], NDArray[Any]]  # From frames, how much goes on in each.


@dataclass(frozen=True)
class Piece:
    start: int
    frames: NDArray[Any]


def pieces(
    frames: Iterable[tuple[NDArray[Any], bool]], most: int, activity: Activity
) -> Iterator[Piece]:
    """From frames that are each marked as usable or not. Only one piece is held at a time."""
    most = max(most, 4 * _SHORTEST_FRAMES)
    for usable, run in groupby(enumerate(frames), key=lambda each: each[1][1]):
        held: list[NDArray[Any]] = []
        start = 0
        for index, (frame, _) in run if usable else ():
            start = start if held else index
            held.append(frame)
            if len(held) > most:
                window = np.stack(held)
                busy = moving_average(activity(window), _REST_FRAMES)
                cut = most // 4 + int(busy[most // 4 : most].argmin())
                yield Piece(start, window[:cut])
                start, held = start + cut, held[cut:]
        if len(held) >= _SHORTEST_FRAMES:
            yield Piece(start, np.stack(held))
