"""Scene graphs over time, and the JSON in which people write them."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

from transmodal.config import Settings, validate
from transmodal.errors import InputError
from transmodal.files import read_text

MOST_OBJECTS, MOST_WORDS, MOST_BYTES = 32, 8, 16 << 20

Box = tuple[float, float, float, float]  # Left, top, right and bottom, as shares of the picture.
Triplet = tuple[int, str, int]


def plain(name: str) -> str:
    return " ".join(re.split(r"[\s_-]+", normalize("NFC", name).casefold())).strip()


@dataclass(frozen=True)
class Scene:
    frame: int  # It lasts until the next one.
    triplets: tuple[Triplet, ...]
    visible: tuple[int, ...]


@dataclass(frozen=True)
class Graph:
    objects: tuple[str, ...]  # Each in words, such as "red circle".
    scenes: tuple[Scene, ...]
    boxes: Mapping[int, Mapping[int, Box]] = field(default_factory=dict)  # By object and frame.
    source: str = "the graph"

    def retimed(self, factor: float) -> Graph:
        """For a video with `factor` times as many frames."""
        frames = {round(each.frame * factor): each for each in self.scenes}
        scenes = tuple(Scene(at, each.triplets, each.visible) for at, each in frames.items())
        boxes = {
            index: {round(at * factor): box for at, box in own.items()}
            for index, own in self.boxes.items()
        }
        return Graph(self.objects, scenes, boxes, self.source)


@dataclass
class _Keyframe(Settings):
    frame: int = 0
    triplets: list[tuple[str, str, str]] | None = None
    boxes: dict[str, Box] = field(default_factory=dict)
    visible: list[str] | None = None


@dataclass
class _Written(_Keyframe):
    objects: dict[str, str] | list[str] | None = None
    keyframes: list[_Keyframe] = field(default_factory=list)


GraphLike = Graph | Mapping[str, Any] | str | os.PathLike[str]


def read_graph(given: GraphLike) -> Graph:
    """From a JSON file, or from what such a file holds."""
    if isinstance(given, Graph):
        return given
    if isinstance(given, Mapping):
        return _parsed(given, "the graph")
    path = Path(given)
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: is over {MOST_BYTES >> 20} MB")
    return parse_graph(read_text(path), str(path))


def parse_graph(text: str, source: str) -> Graph:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if key in seen:
                raise InputError(f"{source}: has the key '{key}' twice")
            seen[key] = value
        return seen

    try:
        values = json.loads(text, object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{source}: not valid JSON ({error})") from error
    return _parsed(values, source)


def _lower_keys(values: Any) -> Any:
    return (
        {key.lower(): each for key, each in values.items()}
        if isinstance(values, Mapping)
        else values
    )


def _parsed(values: Any, source: str) -> Graph:
    if not isinstance(values := _lower_keys(values), dict):
        raise InputError(f"{source}: expected {{...}} with `triplets` or `keyframes`")
    if isinstance(values.get("keyframes"), list):
        values["keyframes"] = list(map(_lower_keys, values["keyframes"]))
    written = validate(_Written, values, source)
    is_keyframe = written.triplets is not None or written.boxes or written.visible is not None
    keyframes = [written] * bool(is_keyframe or not written.keyframes) + written.keyframes
    keyframes.sort(key=lambda each: each.frame)
    objects = _objects(written.objects, keyframes, source)
    places = {name: index for index, name in enumerate(objects)}

    def place(name: str) -> int:
        if plain(name) not in places:
            raise InputError(f"{source}: '{name}' is not among the objects: {', '.join(objects)}")
        return places[plain(name)]

    scenes = [Scene(0, (), tuple(places.values()))]
    boxes: dict[int, dict[int, Box]] = {}
    for earlier, each in zip([None, *keyframes], keyframes, strict=False):
        if earlier and earlier.frame == each.frame:
            raise InputError(f"{source}: has two keyframes at frame {each.frame}")
        visible = scenes[-1].visible if each.visible is None else tuple(map(place, each.visible))
        triplets = tuple(own for own in scenes[-1].triplets if {own[0], own[2]} <= set(visible))
        if each.triplets is not None:
            triplets = tuple(
                dict.fromkeys((place(a), plain(r), place(b)) for a, r, b in each.triplets)
            )
        if not {end for own in triplets for end in own[::2]} <= set(visible):
            raise InputError(f"{source}: frame {each.frame} relates an object that is not visible")
        if (triplets, visible) != (scenes[-1].triplets, scenes[-1].visible):
            scenes[len(scenes) - (each.frame == 0) :] = [Scene(each.frame, triplets, visible)]
        for name, box in each.boxes.items():
            if not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
                raise InputError(
                    f"{source}: the box of {name} must be [left, top, right, bottom], from 0 to 1"
                )
            boxes.setdefault(place(name), {})[each.frame] = box
    return Graph(tuple(objects.values()), tuple(scenes), boxes, source)


def _objects(
    given: dict[str, str] | list[str] | None, keyframes: list[_Keyframe], source: str
) -> dict[str, str]:
    """Descriptions by id."""
    if given is None:
        ends = (end for each in keyframes for own in each.triplets or () for end in own[::2])
        given = list(
            dict.fromkeys(map(plain, [*ends, *(name for each in keyframes for name in each.boxes)]))
        )
    pairs = given.items() if isinstance(given, dict) else zip(given, given, strict=True)
    objects = {plain(name): plain(words) for name, words in pairs}
    if len(objects) < len(given):
        raise InputError(
            f'{source}: names an object twice; give each an id: {{"a": "cup", "b": "cup"}}'
        )
    if not 0 < len(objects) <= MOST_OBJECTS:
        raise InputError(f"{source}: has {len(objects)} objects; it needs 1 to {MOST_OBJECTS}")
    for name, words in objects.items():
        if not 0 < len(words.split()) <= MOST_WORDS:
            raise InputError(f"{source}: '{name[:40]}' needs 1 to {MOST_WORDS} words")
    return objects
