"""The picture half of the media reader: any video as upright grey frames, 25 a second."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError
from transmodal.media import open_media

FRAME_RATE = 25
WHOLE = slice(None)
Pixels = NDArray[np.uint8]  # One frame [height, width], or several [time, height, width].

_DURATION_SLACK_SECONDS = 0.5


def stream_frames(path: Path, colour: bool = False) -> Iterator[Pixels]:
    """Yield the first picture track as a player shows it, whatever its own frame rate."""
    import av

    count, last = 0, None
    try:
        with open_media(path) as container:
            covers = av.stream.Disposition.attached_pic
            tracks = [each for each in container.streams.video if not each.disposition & covers]
            if not tracks:
                raise InputError(f"{path}: has no picture track")
            stream = tracks[0]
            frames = container.decode(stream)
            if (first := next(frames, None)) is None:
                raise InputError(f"{path}: is empty: it holds no frames")
            graph = _filters(stream, first, "rgb24" if colour else "gray")
            for frame in chain([first], frames, [None]):
                last = frame or last
                graph.push(frame)
                with suppress(av.BlockingIOError, av.EOFError):
                    while True:
                        upright = np.rot90(graph.pull().to_ndarray(), round(first.rotation / 90))
                        yield np.ascontiguousarray(upright)
                        count += 1
            declared = _declared_seconds(container, stream)
    except (av.FFmpegError, ValueError) as error:
        cause = "is truncated or damaged" if last else "is not video, or is truncated or damaged"
        raise InputError(f"{path}: {cause}") from error
    if declared - count / FRAME_RATE > _DURATION_SLACK_SECONDS:
        seconds = count / FRAME_RATE
        raise InputError(f"{path}: is truncated: {seconds:.1f} s of {declared:.1f} s are there")


def stated_seconds(path: Path) -> float:
    """By the header alone; 0 if it does not say, or cannot be read."""
    import av

    with suppress(av.FFmpegError), open_media(path) as container:
        return (container.duration or 0) / 1e6
    return 0.0


def _filters(stream: Any, first: Any, pixel_format: str) -> Any:
    import av

    graph = av.filter.Graph()
    graph.threads = 1
    width = round(first.width * (stream.sample_aspect_ratio or 1))  # Square pixels.
    graph.link_nodes(
        graph.add_buffer(None, first.width, first.height, first.format, None, stream.time_base),
        graph.add("fps", str(FRAME_RATE)),
        graph.add("scale", f"{width}:{first.height}"),
        graph.add("format", pixel_format),
        graph.add("buffersink"),
    ).configure()
    return graph


def _declared_seconds(container: Any, stream: Any) -> float:
    """The length that the header states; 0 where FFmpeg would only guess it."""
    if container.format.name == "avi":
        return float(stream.frames * stream.time_base)
    if "mp4" in container.format.name:
        return float((stream.duration or 0) * stream.time_base)
    hours, minutes, seconds = stream.metadata.get("DURATION", "0:0:0").split(":")  # Matroska's.
    start = float((stream.start_time or 0) * stream.time_base)
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds) - start


def mp4_bytes(frames: Iterable[Pixels]) -> bytes:
    """Grey frames of even size as H.264, which browsers play."""
    import av

    buffer = io.BytesIO()
    with av.open(buffer, "w", "mp4") as container:
        stream = container.add_stream("libx264", FRAME_RATE, options={"crf": "18"})
        for index, frame in enumerate(frames):
            if not index:
                stream.height, stream.width = frame.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), "gray")))
        container.mux(stream.encode())
    return buffer.getvalue()
