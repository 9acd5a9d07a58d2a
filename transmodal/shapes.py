"""Coloured shapes on a dark ground, for corpora whose truth is known exactly."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from transmodal.pictures import Pixels

COLOURS = {
    "red": (230, 40, 40),
    "green": (40, 210, 60),
    "blue": (50, 90, 255),
    "yellow": (240, 225, 40),
    "purple": (210, 60, 230),
    "white": (235, 235, 235),
}
SHAPES = ("circle", "square", "triangle")


def _depth(shape: str, x: NDArray[np.float32], y: NDArray[np.float32]) -> NDArray[np.float32]:
    """How far inside the shape each point is, in a box from -1 to 1."""
    if shape == "circle":
        return np.asarray(1 - np.sqrt(x * x + y * y))
    if shape == "square":
        return np.asarray(1 - np.maximum(abs(x), abs(y)))
    return np.asarray(np.minimum(1 - y, (y + 1 - 2 * abs(x)) / 5**0.5))


def render(things: Sequence[str], boxes: NDArray[np.float32], ground: int, size: int) -> Pixels:
    """Frames [time, size, size, 3] of such as "red circle", in square `boxes` [time, thing, 4]."""
    frames = np.full((3, len(boxes), size, size), ground, np.float32)
    centres = (np.arange(size, dtype=np.float32) + 0.5) / size
    for thing, box in zip(things, boxes.transpose(1, 2, 0)[..., None, None], strict=True):
        (colour, shape), half = thing.split(), (box[2] - box[0]) / 2
        x, y = (centres - box[0]) / half - 1, (centres[:, None] - box[1]) / half - 1
        cover = (_depth(shape, x, y) * half * size + 0.5).clip(0, 1)
        frames += cover * (np.array(COLOURS[colour], np.float32)[:, None, None, None] - frames)
    return (frames + 0.5).astype(np.uint8).transpose(1, 2, 3, 0)
