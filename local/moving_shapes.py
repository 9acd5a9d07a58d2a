"""Synthetic videos of two or three coloured shapes that move as their graphs say."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.shapes import COLOURS, SHAPES, render
from transmodal.video.detector import DIRECTIONS, MOTIONS
from transmodal.video.graphs import Graph, Scene, Triplet
from transmodal.video.settings import ClipShape
from transmodal.video.videos import Video

Floats = NDArray[np.float64]
Relations = tuple[str, ...]  # Of each further object with the first.

RELATIONS = (*DIRECTIONS, *MOTIONS)
_MIRRORED = {"right of": "left of", "below": "above"}
_CHANGE_FRAMES = 20  # What a long video leaves for its second graph to come true.
# Lengths are shares of the picture's side, and speeds are those per frame at eight frames a clip.
_HALF_SIDES = (0.115, 0.145)
_DRIFT, _SPEED, _MARGIN, _MOTION = 0.012, 0.04, 0.09, 0.16


def split_of(subject: str, relation: str, other: str) -> str:
    """A triplet belongs to one split, together with its mirror image."""
    if relation in _MIRRORED:
        subject, relation, other = other, _MIRRORED[relation], subject
    tenth = zlib.crc32(f"{subject}|{relation}|{other}".encode()) % 10
    return "test" if tenth == 0 else "valid" if tenth == 1 else "train"


class MovingShapes:
    provenance = "The videos are synthetic. No test triplet, nor its mirror image, is trained on."

    @dataclass
    class Options(Settings):
        clips: int = 6000
        changing_videos: int = 1500  # Longer ones, whose graph changes.
        test_clips: int = 300  # And as many to validate.
        seed: int = 1

        def check(self) -> None:
            self.require_positive("clips", "test_clips")

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is not None:
            raise InputError("the shapes are rendered and take no --corpus; see egs/clips/video")
        self._options = options

    def files(self) -> list[Path]:
        return []

    def videos(self, clip: ClipShape) -> Iterator[Video]:
        own = self._options
        for number, (split, count, changes) in enumerate([
            ("train", own.clips, False), ("train", own.changing_videos, True),
            ("valid", own.test_clips, False), ("test", own.test_clips, False),
        ]):  # fmt: skip
            rng = np.random.default_rng([own.seed, number])
            graphs = [random_graph(rng, split, clip.frames * changes) for _ in range(count)]
            for index, (graph, boxes) in enumerate(
                zip(graphs, _enacted(graphs, clip.frames, rng), strict=True)
            ):
                by_object = enumerate(boxes.transpose(1, 0, 2).tolist())
                placed = Graph(
                    graph.objects,
                    graph.scenes,
                    {at: dict(enumerate(each)) for at, each in by_object},
                )
                draw = partial(
                    render,
                    graph.objects,
                    boxes.astype(np.float32),
                    int(rng.integers(50)),
                    clip.size,
                )
                yield Video(f"{split}-{number}-{index}", split, placed, draw, opens_anywhere=False)

    def changing_graph(self, rng: np.random.Generator, split: str, frame: int) -> Graph:
        """Every object swaps sides at `frame`, or moves round to another side."""
        while True:
            graph = random_graph(rng, split, frame)
            first, second = (scene.triplets for scene in graph.scenes)
            if all(each[1] in DIRECTIONS for each in first + second) and not set(first) & set(
                second
            ):
                return graph


def random_graph(rng: np.random.Generator, split: str, change: int = 0) -> Graph:
    """Its objects differ in colour, and its triplets are of `split`. It changes at `change`."""
    count = int(rng.integers(2, 4))
    while True:
        draws = iter(rng.integers(36, size=16).tolist())
        colours = [list(COLOURS)[each] for each in rng.permutation(len(COLOURS))[:count]]
        objects = tuple(f"{colour} {SHAPES[next(draws) % 3]}" for colour in colours)
        ends = [(0, other)[:: 1 if next(draws) % 2 else -1] for other in range(1, count)]
        scenes = []
        for frame in sorted({0, change}):
            triplets = tuple((a, RELATIONS[next(draws) % 6], b) for a, b in ends)
            scenes.append(Scene(frame, triplets, tuple(range(count))))
        named = [
            (objects[a], relation, objects[b])
            for each in scenes
            for a, relation, b in each.triplets
        ]
        if all(split_of(*each) == split for each in named) and all(map(_is_possible, scenes)):
            return Graph(objects, tuple(scenes))


def _is_possible(scene: Scene) -> bool:
    """There is no room for two chases, nor for two objects on one side of a third."""
    sides = [
        tuple(np.multiply(DIRECTIONS[relation], 1 if subject else -1))
        for subject, relation, _ in scene.triplets
        if relation in DIRECTIONS
    ]
    return len(scene.triplets) - len(sides) < 2 and len(set(sides)) == len(sides)


def _enacted(graphs: list[Graph], frames: int, rng: np.random.Generator) -> list[Floats]:
    """Boxes [frame, object, 4] for each graph: many starts are tried, and those that work kept."""
    alike = defaultdict(list)
    for index, graph in enumerate(graphs):
        alike[graph.scenes[0].triplets].append(index)
    found: dict[int, Floats] = {}
    for triplets, members in alike.items():
        for attempt in range(1000):
            if not members:
                break
            paths, halves = _openings(triplets, frames, rng)
            chosen, members = members[: len(paths)], members[len(paths) :]
            paths, halves = paths[: len(chosen)], halves[: len(chosen)]
            if chosen and len(graphs[0].scenes) > 1:
                later = _Wishes([graphs[each].scenes[1].triplets for each in chosen])
                moved = _moved(
                    paths[:, -1], paths[:, -1] - paths[:, -2], halves, later, _CHANGE_FRAMES, frames
                )
                paths = np.concatenate([paths, moved[:, 1:]], axis=1)
                works = _is_clear(paths, halves) & later.has_sides(moved[:, -2:])
                members += [
                    each
                    for each, own in zip(chosen, works, strict=True)
                    if not own and attempt < 999
                ]
            for index, path, half in zip(chosen, paths, halves[..., None], strict=True):
                found[index] = np.concatenate([path - half, path + half], axis=2)
    return [found[index] for index in range(len(graphs))]


class _Wishes:
    """For a batch of scenes: [scene, triplet] arrays."""

    def __init__(self, scenes: list[tuple[Triplet, ...]]) -> None:
        self.subjects, self.others = (
            np.array([[each[end] for each in own] for own in scenes]) for end in (0, 2)
        )
        self.sides = np.array(
            [[DIRECTIONS.get(each[1], (0, 0)) for each in own] for own in scenes], float
        )
        self.motions = np.array(
            [[MOTIONS.get(each[1], 0) for each in own] for own in scenes], float
        )
        objects = np.eye(self.subjects.shape[1] + 1)
        self.from_subjects, self.from_others = objects[self.subjects], objects[self.others]

    def offsets(self, paths: Floats) -> Floats:
        """[scene, frame, triplet, 2]: from the object to the subject."""
        return np.asarray((self.from_subjects - self.from_others)[:, None] @ paths)

    def margins(self, paths: Floats) -> Floats:
        """How much the wanted direction outweighs the other; large where none is wanted."""
        offsets, sides = self.offsets(paths), self.sides[:, None]
        margins = (offsets * sides).sum(axis=3) - np.abs((offsets * sides[..., ::-1]).sum(axis=3))
        return np.asarray(margins + np.abs(self.motions[:, None]))

    def has_sides(self, paths: Floats) -> NDArray[np.bool_]:
        return np.asarray((self.margins(paths) >= _MARGIN).all(axis=(1, 2)))

    def has_motions(self, paths: Floats) -> NDArray[np.bool_]:
        offsets = self.offsets(paths)
        distances = np.linalg.norm(offsets, axis=3)
        travelled = self.from_subjects @ (paths[:, -1] - paths[:, 0])
        changes = np.stack(
            [
                distances[:, -1] - distances[:, 0],
                (travelled * offsets[:, 0]).sum(axis=2) / distances[:, 0],
            ]
        )
        return np.asarray(
            ((self.motions * changes >= _MOTION) | (self.motions == 0)).all(axis=(0, 2))
        )

    def pushes(self, places: Floats) -> Floats:
        """[scene, object, 2]. A pair on the wrong sides circles round; a mover heads straight."""
        offsets = self.offsets(places[:, None])[:, 0]
        outwards = offsets / np.linalg.norm(offsets, axis=2, keepdims=True)
        across = outwards[..., ::-1] * (-1, 1)
        turn = np.where((across * self.sides).sum(axis=2, keepdims=True) < 0, -1, 1)
        urge = ((2 * _MARGIN - self.margins(places[:, None])[:, 0]) / _MARGIN).clip(0, 1)[..., None]
        circling = (self.from_subjects - self.from_others).transpose(0, 2, 1) @ (
            urge * turn * across
        )
        return np.asarray(
            circling + self.from_subjects.transpose(0, 2, 1) @ (self.motions[..., None] * outwards)
        )


def _gaps(places: Floats, halves: Floats) -> tuple[Floats, Floats]:
    """The offsets between all pairs, and the room between their boxes."""
    offsets = places[..., :, None, :] - places[..., None, :, :]
    gaps = np.abs(offsets).max(axis=-1) - halves[..., :, None] - halves[..., None, :]
    return offsets, gaps + 9 * np.eye(halves.shape[-1])


def _is_clear(paths: Floats, halves: Floats) -> NDArray[np.bool_]:
    return np.asarray((_gaps(paths, halves[:, None])[1] >= -0.01).all(axis=(1, 2, 3)))


def _moved(
    places: Floats, drift: Floats, halves: Floats, wishes: _Wishes, steps: int, frames: int
) -> Floats:
    speed, path, velocity = _SPEED * 8 / frames, [places], drift
    for _ in range(steps):
        offsets, gaps = _gaps(path[-1], halves)
        nearness = (1 - gaps / 0.05).clip(0, 2)[..., None]
        apart = (nearness * offsets / (np.linalg.norm(offsets, axis=3, keepdims=True) + 1e-9)).sum(
            axis=2
        )
        drift = velocity * np.minimum(
            1, _DRIFT / (np.linalg.norm(velocity, axis=2, keepdims=True) + 1e-9)
        )
        velocity = drift + speed * 0.75 * (wishes.pushes(path[-1]) + 1.2 * apart)
        path.append((path[-1] + velocity).clip(halves[..., None], 1 - halves[..., None]))
        velocity = np.where(np.isclose(path[-1], path[-2] + velocity), velocity, -drift)  # Walls.
    return np.stack(path, axis=1)


def _openings(
    triplets: tuple[Triplet, ...], frames: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Paths along which the triplets hold throughout, and their objects' half sides."""
    halves = rng.uniform(*_HALF_SIDES, (4000, len(triplets) + 1))
    places = halves[..., None] + (1 - 2 * halves[..., None]) * rng.random((*halves.shape, 2))
    wishes = _Wishes([triplets])
    starts = _is_clear(places[:, None], halves) & wishes.has_sides(places[:, None])
    places, halves = places[starts][:600], halves[starts][:600]
    paths = _moved(
        places, rng.uniform(-_DRIFT, _DRIFT, places.shape), halves, wishes, frames - 1, frames
    )
    works = _is_clear(paths, halves) & wishes.has_sides(paths) & wishes.has_motions(paths)
    return paths[works], halves[works]
