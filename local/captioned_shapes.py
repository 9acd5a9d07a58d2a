"""Synthetic pictures of two coloured shapes, each with five differently worded captions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from transmodal.chain.partitions import Captioned
from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.pictures import Pixels
from transmodal.shapes import COLOURS, SHAPES, render

_NOUNS = {
    "circle": ("circle", "ball", "disc"),
    "square": ("square", "box", "block"),
    "triangle": ("triangle", "wedge", "pyramid"),
}
_SIZES = {0.13: ("small", "little", "tiny"), 0.2: ("big", "large", "huge")}  # By half side.
_PLACES = {
    (-1, 0): ("left of", "to the left of"),
    (1, 0): ("right of", "to the right of"),
    (0, -1): ("above", "over", "higher than"),
    (0, 1): ("below", "under", "beneath"),
}
_FRAMES = ("{} {} {}", "{} is {} {}", "{} sits {} {}", "there is {} {} {}", "i see {} {} {}")


class CaptionedShapes:
    provenance = "The pictures, the captions and the speech are synthetic."

    @dataclass
    class Options(Settings):
        images: int = 3500
        seed: int = 1

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is not None:
            raise InputError(
                "the shapes are rendered and take no --corpus; see egs/flickr30k/chain"
            )
        self._options = options

    def files(self) -> list[Path]:
        return []

    def captioned(self) -> Iterator[Captioned]:
        rng = np.random.default_rng(self._options.seed)
        return (_scene(str(index), rng) for index in range(self._options.images))


def _scene(name: str, rng: np.random.Generator) -> Captioned:
    def any_of(choices: Sequence[str]) -> str:
        return choices[rng.integers(len(choices))]

    looks = [
        (any_of(list(COLOURS)), any_of(SHAPES), float(rng.choice(list(_SIZES)))) for _ in range(2)
    ]
    side, ground = np.array(list(_PLACES))[rng.integers(len(_PLACES))], int(rng.integers(50))
    centres = 0.5 + np.array([side, -side]) / 4 + rng.uniform(-0.05, 0.05, (2, 2))
    centres += side[::-1] * rng.uniform(-0.15, 0.15)
    halves = np.array([[each[2]] for each in looks])
    boxes = np.hstack([centres - halves, centres + halves]).astype(np.float32)[None]

    def phrase(colour: str, shape: str, half: float) -> str:
        size = [any_of(_SIZES[half])] * int(rng.random() < 0.5)
        return " ".join([any_of(("a", "the")), *size, colour, any_of(_NOUNS[shape])])

    def caption(sign: int) -> str:
        first, second = (phrase(*each) for each in looks[::sign])
        return any_of(_FRAMES).format(
            first, any_of(_PLACES[sign * side[0], sign * side[1]]), second
        )

    def picture(size: int) -> Pixels:
        return np.asarray(
            render([f"{colour} {shape}" for colour, shape, _ in looks], boxes, ground, size)[0]
        )

    return Captioned(name, [caption(int(each)) for each in rng.choice([1, -1], 5)], picture)
