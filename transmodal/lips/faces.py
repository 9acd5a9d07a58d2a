"""Following one face through a video, with dlib's detector and its 68 landmarks."""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from transmodal.errors import require
from transmodal.pictures import Pixels

Points = NDArray[np.float64]

LANDMARKS = 68
# Landmarks are smoothed over half a second, so finding them in every frame would add nothing.
_FRAMES_BETWEEN_LOOKS = 3
_FRAMES_BETWEEN_SEARCHES = 12  # Of the whole picture, while there is no face to follow.
_SEARCH_SIZES = (320, 640, 1280)  # Of its longer side. The detector's window is 80 pixels.
_FOLLOWED_FACE_PIXELS = 86
_SURROUNDINGS = 1.7  # How much is searched around the last face, in face widths.


@cache
def dlib_models() -> tuple[Any, Any]:
    require("dlib", "lips")
    require("face_recognition_models", "lips")
    import dlib

    # Importing the package would need pkg_resources, which setuptools has dropped.
    spec = find_spec("face_recognition_models")
    assert spec is not None and spec.origin is not None
    weights = Path(spec.origin).with_name("models") / "shape_predictor_68_face_landmarks.dat"
    return dlib.get_frontal_face_detector(), dlib.shape_predictor(str(weights))


def follow_face(frames: Iterable[Pixels]) -> Points:
    """Landmarks [frames, 68, 2] of the largest face; NaN where none was seen or sought."""
    found: dict[int, Points] = {}
    box, count = None, 0
    for count, frame in enumerate(frames, 1):
        index = count - 1
        if index % (_FRAMES_BETWEEN_SEARCHES if box is None else _FRAMES_BETWEEN_LOOKS):
            continue
        picture = Image.fromarray(frame)
        box = None if box is None else _near(picture, box)
        box = _anywhere(picture) if box is None else box
        if box is not None:
            found[index] = _landmarks(frame, box)
    landmarks = np.full((count, LANDMARKS, 2), np.nan)
    for index, points in found.items():
        landmarks[index] = points
    return landmarks


def _largest_face(picture: Image.Image, region: Points, scale: float) -> Points | None:
    """Boxes and regions are [left, top, right, bottom]."""
    region = np.clip(region, 0, picture.size * 2)
    width, height = np.maximum(1, np.round((region[2:] - region[:2]) * scale)).astype(int)
    part = picture.resize((width, height), Image.Resampling.BILINEAR, tuple(region), 2)
    face = max(dlib_models()[0](np.array(part)), key=lambda each: each.area(), default=None)
    if face is None:
        return None
    corners = np.array([face.left(), face.top(), face.right(), face.bottom()])
    return np.asarray(corners / scale + np.tile(region[:2], 2))


def _anywhere(picture: Image.Image) -> Points | None:
    whole, longer = np.array([0.0, 0, *picture.size]), max(picture.size)
    for size in _SEARCH_SIZES:
        if (box := _largest_face(picture, whole, size / longer)) is not None:
            # The second look gives the same box however large the picture is.
            return box if (nearer := _near(picture, box)) is None else nearer
        if size > 1.5 * longer:
            break
    return None


def _near(picture: Image.Image, box: Points) -> Points | None:
    centre, width = (box[:2] + box[2:]) / 2, box[2] - box[0]
    reach = _SURROUNDINGS * width / 2
    region = np.concatenate([centre - reach, centre + reach])
    return _largest_face(picture, region, _FOLLOWED_FACE_PIXELS / width)


def _landmarks(frame: Pixels, box: Points) -> Points:
    import dlib

    shape = dlib_models()[1](frame, dlib.rectangle(*box.round().astype(int).tolist()))
    return np.array([(point.x, point.y) for point in shape.parts()], float)
