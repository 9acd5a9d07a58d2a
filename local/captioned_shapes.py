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

# Wordings, commonest first.
_COLOURS = {
    "red": "red, crimson, scarlet, ruby, cherry",
    "green": "green, emerald, lime, jade, olive",
    "blue": "blue, navy, azure, cobalt, sapphire",
    "yellow": "yellow, golden, lemon, amber, mustard",
    "purple": "purple, violet, magenta, lilac, plum",
    "white": "white, pale, ivory, snowy, silver",
}
_NOUNS = {
    "circle": "circle, ball, disc, dot, coin, button, moon",
    "square": "square, box, block, tile, cube, brick, panel",
    "triangle": "triangle, wedge, pyramid, cone, tent, peak, roof",
}
_SIZES = {  # By half side.
    0.13: "small, little, tiny, modest, slight",
    0.2: "big, large, huge, giant, massive",
}
_PLACES = {
    (-1, 0): "left of, to the left of, west of, on the left side of, before",
    (1, 0): "right of, to the right of, east of, on the right side of, after",
    (0, -1): "above, over, higher than, north of, on top of",
    (0, 1): "below, under, beneath, lower than, south of",
}
_VERBS = "is, sits, lies, stands, rests, floats, appears, waits, hangs"
_OPENINGS = "there is, i see, we have, look at, this shows, you can find, someone drew, notice"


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
        return choices[int(rng.integers(len(choices)))]

    def wording(choices: str) -> str:
        """By Zipf's law, as in real captions: most words are rare."""
        shares = 1 / np.arange(1, choices.count(",") + 2)
        return str(rng.choice(choices.split(", "), p=shares / shares.sum()))

    looks = [
        (any_of(list(COLOURS)), any_of(SHAPES), float(rng.choice(list(_SIZES)))) for _ in range(2)
    ]
    side, ground = np.array(list(_PLACES))[rng.integers(len(_PLACES))], int(rng.integers(50))
    centres = 0.5 + np.array([side, -side]) / 4 + rng.uniform(-0.05, 0.05, (2, 2))
    centres += side[::-1] * rng.uniform(-0.15, 0.15)
    halves = np.array([[each[2]] for each in looks])
    boxes = np.hstack([centres - halves, centres + halves]).astype(np.float32)[None]

    def phrase(colour: str, shape: str, half: float) -> str:
        size = [wording(_SIZES[half])] * int(rng.random() < 0.5)
        return " ".join(
            [any_of(("a", "the")), *size, wording(_COLOURS[colour]), wording(_NOUNS[shape])]
        )

    def caption(sign: int) -> str:
        first, second = (phrase(*each) for each in looks[::sign])
        place = wording(_PLACES[sign * side[0], sign * side[1]])
        start = (
            f"{first} {wording(_VERBS)}" if rng.random() < 0.6 else f"{wording(_OPENINGS)} {first}"
        )
        return f"{start} {place} {second}"

    def picture(size: int) -> Pixels:
        return np.asarray(
            render([f"{colour} {shape}" for colour, shape, _ in looks], boxes, ground, size)[0]
        )

    return Captioned(name, [caption(int(each)) for each in rng.choice([1, -1], 5)], picture)
