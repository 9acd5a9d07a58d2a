"""Action Genome: `annotations/` as published, and Charades' 480p `videos/<ID>.mp4`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.pickles import read_data
from transmodal.pictures import StatedPicture, stated_picture
from transmodal.video.graphs import Box, Graph, Scene, Triplet, plain
from transmodal.video.settings import ClipShape
from transmodal.video.videos import Video, decoded

_RELATION_KINDS = ("attention_relationship", "spatial_relationship", "contacting_relationship")
_FEWEST_FRAMES = 3  # Annotated ones, as in STTran.


class ActionGenome:
    provenance = "The videos are real: Action Genome (Ji et al., 2020), over Charades."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: a folder with annotations/ and videos/")
        self._videos = location / "videos"
        self._pickles = [
            location / "annotations" / name
            for name in ("object_bbox_and_relationship.pkl", "person_bbox.pkl")
        ]
        for path in (*self._pickles, self._videos):
            if not path.exists():
                raise InputError(f"{path}: is missing, so this is not Action Genome")

    def files(self) -> list[Path]:
        return [*self._pickles, *sorted(self._videos.iterdir())]

    def videos(self, clip: ClipShape) -> Iterator[Video]:
        objects, people = map(read_data, self._pickles)
        frames: dict[str, dict[int, Any]] = defaultdict(dict)
        try:
            for key, annotated in objects.items():
                visible = [each for each in annotated if each["visible"]]
                if visible and key in people and len(people[key]["bbox"]):
                    name, number = re.split("[/\\\\]", key)
                    frames[name][int(Path(number).stem) - 1] = people[key], visible
            for name, own in sorted(frames.items()):
                if len(own) >= _FEWEST_FRAMES:
                    yield _video(self._videos / name, dict(sorted(own.items())), clip)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{self._pickles[0]}: is not laid out as Action Genome's ({error!r})"
            ) from error


def _video(path: Path, frames: dict[int, Any], clip: ClipShape) -> Video:
    stated = stated_picture(path)
    if stated.frames and max(frames) > stated.frames:
        raise InputError(
            f"{path}: has {stated.frames} frames, but frame {max(frames) + 1} is annotated"
        )
    factor = clip.rate / stated.rate
    start, scenes = round(min(frames) * factor), {}
    places = {"person": 0}  # There are no track ids, so a class is one object.
    boxes: dict[int, dict[int, Box]] = defaultdict(dict)
    for number, (person, visible) in frames.items():
        frame = round(number * factor) - start
        triplets: list[Triplet] = []
        boxes[0][frame] = _shares(person["bbox"][0], person["bbox_size"])
        for each in visible:
            place = places.setdefault(plain(each["class"]), len(places))
            triplets += _triplets(each, place)
            if each["bbox"] is not None:
                boxes[place][frame] = _object_box(each["bbox"], stated)
        shown = sorted({0, *(places[plain(each["class"])] for each in visible)})
        scenes[frame] = Scene(frame, tuple(dict.fromkeys(triplets)), tuple(shown))
    graph = Graph(tuple(places), tuple(scenes.values()), dict(boxes), str(path))
    split = "test" if visible[0]["metadata"]["set"] == "test" else "train"
    return Video(
        path.stem, split, graph, partial(decoded, path, clip, start, max(frame + 1, clip.frames))
    )


def _triplets(annotated: dict[str, Any], place: int) -> Iterator[Triplet]:
    """Spatial relations run from the object to the person, and the others from the person."""
    for kind in _RELATION_KINDS:
        subject, other = (place, 0) if kind == "spatial_relationship" else (0, place)
        yield from ((subject, plain(each), other) for each in annotated[kind] or ())


def _object_box(box: Sequence[float], stated: StatedPicture) -> Box:
    """Objects have a width and a height where the person has a second corner."""
    left, top, width, height = box
    return _shares((left, top, left + width, top + height), (stated.width, stated.height))


def _shares(corners: Sequence[float], size: Sequence[float]) -> Box:
    left, top, right, bottom = (
        min(max(float(each / side), 0), 1)
        for each, side in zip(corners, (*size, *size), strict=True)
    )
    return left, top, right, bottom
