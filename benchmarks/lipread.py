"""Lip reading from video files, cropping included. It needs `--exp`, a finished lipread experiment.

The peer for cropping is AV-HuBERT's way: dlib's detector and landmarks on every whole frame.
"""

import tempfile
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import av
from timing import SCRIPTS, cost_of, race

import transmodal
from transmodal.lips.clips import read_clips
from transmodal.lips.faces import dlib_models
from transmodal.lips.mouths import read_mouths
from transmodal.pictures import FRAME_RATE, stated_seconds, stream_frames

_CLIPS = 40


def _joined(clips: Sequence[Path], path: Path, height: int) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FRAME_RATE, options={"preset": "veryfast"})
        first = next(stream_frames(clips[0]))
        stream.height, stream.width = height, 2 * round(height * first.shape[1] / len(first) / 2)
        for frame in (each for clip in clips for each in stream_frames(clip, colour=True)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())
    return path


def _landmarks_in_every_frame(clips: Sequence[Path]) -> None:
    """Without its warping, and without the upsampling that makes it four times slower."""
    detector, predictor = dlib_models()
    for frame in (each for clip in clips for each in stream_frames(clip)):
        for face in detector(frame):
            predictor(frame, face)


def run(arguments: Namespace) -> dict[str, Any]:
    if arguments.exp is None:
        raise SystemExit("lipread needs --exp, a finished lipread experiment")
    model = arguments.exp / "model"
    tests = [
        Path(clip.video) for clip in read_clips(arguments.exp / "data") if clip.split == "test"
    ]
    reader, clips = transmodal.load(model), tests[:_CLIPS]
    reader.lipread(clips[0])

    def command(*videos: Path) -> None:
        cost_of(SCRIPTS / "transmodal", "lipread", *videos, "--model", model)

    results: dict[str, dict[str, Any]] = {"ratios": {}, "times_real_time": {}, "seconds": {}}
    with tempfile.TemporaryDirectory() as folder:
        long, large = (
            _joined(clips, Path(folder, "a.mp4"), 288),
            _joined(clips[:4], Path(folder, "b.mp4"), 1080),
        )
        cases: dict[str, tuple[Callable[..., Any], Sequence[Path]]] = {
            "python_one_clip": (reader.lipread, clips[1:2]),
            "command_one_clip": (command, clips[:1]),
            "command_many_clips": (command, clips),
            "command_long_video": (command, [long]),
            "command_1080p": (command, [large]),
        }
        for case, (read, videos) in cases.items():
            seconds = race({case: partial(read, *videos)}, arguments.repeats)[0][case]
            results["seconds"][case] = seconds
            results["times_real_time"][case] = round(sum(map(stated_seconds, videos)) / seconds, 2)
    croppers: dict[str, Callable[[], Any]] = {
        "peer": partial(_landmarks_in_every_frame, clips[:5]),
        "ours": lambda: list(map(read_mouths, clips[:5])),
    }
    both, _ = race(croppers, arguments.repeats)
    results["seconds"]["cropping"] = both
    results["ratios"]["cropping"] = round(both["peer"] / both["ours"], 2)
    return results
