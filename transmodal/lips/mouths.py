"""From a video to steady, level mouth crops, laid out as the published models expect them."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from transmodal.errors import InputError
from transmodal.files import atomic_file, digest, digest_values
from transmodal.lips.faces import LANDMARKS, Points, follow_face
from transmodal.lips.measures import moving_average
from transmodal.lips.settings import CROP
from transmodal.pictures import FRAME_RATE, WHOLE, Pixels, stated_seconds, stream_frames
from transmodal.runtime import progress

# The nose, the corners of the eyes and those of the mouth, on a mean face in a 256-pixel square.
_ANCHORS = [28, 33, 36, 39, 42, 45, 48, 54]
_MEAN_FACE = np.array([128.5, 128.9, 92.5, 112.8, 145.5, 166.7, 107.2, 152.2]) + 1j * np.array(
    [106.9, 137.3, 94.4, 94.9, 94.5, 93.6, 157.2, 157.0]
)
_MOUTH = slice(48, LANDMARKS)
_SMOOTHING_FRAMES = 13
_LONGEST_BRIDGED_GAP = FRAME_RATE
_TRACK_VERSION = 1


@dataclass(frozen=True)
class Track:
    """For each frame, as complex numbers: the mouth's centre, and one crop pixel's step."""

    centres: NDArray[np.complex128]
    steps: NDArray[np.complex128]
    visible: NDArray[np.bool_]

    @classmethod
    def of(cls, landmarks: Points) -> Track:
        points = landmarks @ np.array([1, 1j])
        is_seen = ~np.isnan(points[:, 0])
        points = points[is_seen]
        # The least-squares rotation and scale from the mean face to each face.
        mean_face = _MEAN_FACE - _MEAN_FACE.mean()
        steps = points[:, _ANCHORS] @ mean_face.conj() / np.vdot(mean_face, mean_face)

        def smoothed(values: NDArray[np.complex128]) -> NDArray[np.complex128]:
            filled = np.interp(np.arange(len(is_seen)), np.flatnonzero(is_seen), values)
            return moving_average(filled, _SMOOTHING_FRAMES)

        visible = moving_average(is_seen, _LONGEST_BRIDGED_GAP) > 0
        return cls(smoothed(points[:, _MOUTH].mean(axis=1)), smoothed(steps), visible)

    def crop(self, frame: Pixels, index: int) -> Pixels:
        centre, step = self.centres[index] + (0.5 + 0.5j), self.steps[index]
        # Large faces are sampled finely and then averaged, or their skin would turn to noise.
        fineness = max(1, round(abs(step)))
        corner, step = centre - step * (CROP / 2) * (1 + 1j), step / fineness
        matrix = (step.real, -step.imag, corner.real, step.imag, step.real, corner.imag)
        warped = Image.fromarray(frame).transform(
            (CROP * fineness,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        return np.asarray(warped.reduce(fineness))


def track_face(path: Path, cache: Path | None = None, part: slice = WHOLE) -> Track | None:
    """None for a 96x96 video, which is a crop already."""
    frames = islice(stream_frames(path), part.start, part.stop)
    if (first := next(frames, None)) is None:
        raise InputError(f"{path}: is a still picture, or too short to hold a frame")
    if first.shape == (CROP, CROP):
        return None
    stored = cache and cache / f"{digest_values(digest(path), str(part), _TRACK_VERSION)}.npz"
    if stored and stored.exists():
        with np.load(stored) as arrays:
            return Track(**arrays)
    landmarks = follow_face(progress(chain([first], frames), f"following the face in {path.name}"))
    if np.isnan(landmarks).all():
        raise InputError(f"{path}: no face found; it must be upright and seen from the front")
    track = Track.of(landmarks)
    if stored:
        with atomic_file(stored) as partial, partial.open("wb") as file:
            np.savez(file, **vars(track))
    return track


def stream_mouths(
    path: Path, track: Track | None, part: slice = WHOLE
) -> Iterator[tuple[Pixels, bool]]:
    """Yield each frame's crop, and whether the face is in view."""
    for index, frame in enumerate(islice(stream_frames(path), part.start, part.stop)):
        yield (track.crop(frame, index), bool(track.visible[index])) if track else (frame, True)


def read_mouths(
    path: Path, cache: Path | None = None, most_frames: int | None = None, part: slice = WHOLE
) -> Pixels:
    """The crops [time, 96, 96] of a clip whose face stays in view."""
    if most_frames and part == WHOLE and stated_seconds(path) > most_frames / FRAME_RATE + 1:
        raise InputError(f"{path}: is longer than {most_frames / FRAME_RATE:g} s")
    crops: list[Pixels] = []
    for crop, visible in stream_mouths(path, track_face(path, cache, part), part):
        if not visible:
            raise InputError(f"{path}: no face is in view at {len(crops) / FRAME_RATE:.1f} s")
        if len(crops) == most_frames:
            raise InputError(f"{path}: is longer than {len(crops) / FRAME_RATE:g} s")
        crops.append(crop)
    return np.stack(crops)


def _caught[T, R](work: Callable[[T], R], item: T, folder: Path) -> R | InputError:
    os.chdir(folder)  # A worker is reused, and would read relative paths where it first started.
    try:
        return work(item)
    except InputError as error:
        return error


def in_processes[T, R](
    work: Callable[[T], R], items: Iterable[T], jobs: int
) -> Generator[R | InputError]:
    """Map in order, with each bad item's error in its place. dlib cannot share one process."""
    from joblib import Parallel, delayed

    folder = Path.cwd()
    run = Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)
    return run(delayed(_caught)(work, item, folder) for item in items)  # type: ignore[no-any-return]
