"""Reads coloured shapes and their relations from pixels, by fixed rules and no learned weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from transmodal.pictures import Pixels
from transmodal.shapes import COLOURS
from transmodal.video.graphs import Graph, Triplet

Track = NDArray[np.float64]  # [frame, (x, y)], as shares of the picture.

DIRECTIONS = {"left of": (-1, 0), "right of": (1, 0), "above": (0, -1), "below": (0, 1)}
MOTIONS = {"moving towards": -1, "moving away from": 1}  # What each does to the distance.
_LEAST_MOTION = 0.1  # Of the picture's side.
_LEAST_AREA = 0.012  # Of the picture. The smallest real shape has over twice as much.
# A triangle's rows are skewed by -0.57. A square's corners give 1, and a disc's 2/3.
_TRIANGLE_SKEW, _SQUARE_CORNERS = -0.28, 0.84


class Sighting(NamedTuple):
    name: str
    x: float
    y: float


def sightings(frame: Pixels) -> list[Sighting]:
    """Every patch of one colour, named by the moments of its outline."""
    ground = np.median(frame, axis=(0, 1))
    inks, pixels = np.array(list(COLOURS.values())) - ground, frame - ground
    covers = pixels @ inks.T / (inks**2).sum(axis=1)
    nearest = (covers * np.linalg.norm(inks, axis=1)).argmax(axis=2)
    found = []
    for index, colour in enumerate(COLOURS):
        cover = covers[..., index].clip(0, 1) * (nearest == index)
        patches, count = ndimage.label(cover > 0.5)
        for patch in (patches == label for label in range(1, count + 1)):
            if patch.mean() >= _LEAST_AREA:
                weights = cover * ndimage.binary_dilation(patch, np.ones((3, 3))) * (cover > 0.1)
                found.append(_named(colour, weights / weights.sum()))
    return found


def _named(colour: str, weights: NDArray[np.float64]) -> Sighting:
    y, x = (np.indices(weights.shape) + 0.5) / len(weights)
    centre = (weights * x).sum(), (weights * y).sum()
    x, y = x - centre[0], y - centre[1]
    x, y = (each / max(np.sqrt((weights * each**2).sum()), 1e-6) for each in (x, y))
    is_triangle = (weights * y**3).sum() < _TRIANGLE_SKEW
    is_square = (weights * x**2 * y**2).sum() > _SQUARE_CORNERS
    shape = "triangle" if is_triangle else "square" if is_square else "circle"
    return Sighting(f"{colour} {shape}", *centre)


def tracks(frames: Pixels, names: Sequence[str]) -> list[Track]:
    """Where each thing is; NaN in the frames that do not show exactly one such."""
    seen = list(map(sightings, frames))

    def place(own: list[Sighting], name: str) -> Sequence[float]:
        matches = [each[1:] for each in own if each.name == name]
        return matches[0] if len(matches) == 1 else (np.nan, np.nan)

    return [np.array([place(own, name) for own in seen]) for name in names]


def holds(subject: Track, relation: str, other: Track) -> bool:
    """Both must be there in every frame. A side must be the main direction in every frame too."""
    offsets = subject - other
    if np.isnan(offsets).any():
        return False
    if relation in DIRECTIONS:
        x, y = DIRECTIONS[relation]
        return bool((offsets @ (x, y) > np.abs(offsets @ (y, x))).all())
    distances = np.linalg.norm(offsets, axis=1)
    own_part = (subject[-1] - subject[0]) @ offsets[0] / max(distances[0], 1e-6)
    changes = MOTIONS[relation] * np.array([distances[-1] - distances[0], own_part])
    return bool((changes >= _LEAST_MOTION).all())


def obeyed(found: Sequence[Track], triplets: Sequence[Triplet]) -> list[bool]:
    return [holds(found[a], relation, found[b]) for a, relation, b in triplets]


def adherence(frames: Pixels, graph: Graph) -> list[bool]:
    """For each triplet of the graph's first scene."""
    return obeyed(tracks(frames, graph.objects), graph.scenes[0].triplets)
