"""The picture half of the media reader: any video as upright frames at one rate."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError
from transmodal.media import check_duration, open_media

FRAME_RATE = 25
WHOLE = slice(None)
Pixels = NDArray[np.uint8]  # One frame [height, width], or several [time, height, width].

_DURATION_SLACK_SECONDS = 0.5
_MOST_FRAME_PIXELS, _MOST_PICTURE_PIXELS = 36_000_000, 80_000_000  # The first admits 8K video.


def stream_frames(
    path: Path, colour: bool = False, rate: int = FRAME_RATE, size: int | None = None
) -> Iterator[Pixels]:
    """Yield the first picture track as a player shows it, whatever its own frame rate.

    With `size`, it is squeezed to such a square.
    """
    import av

    count, last = 0, None
    try:
        with open_media(path) as container:
            stream = _picture_track(container, path)
            check_duration(path, declared := _declared_seconds(container, stream))
            frames = container.decode(stream)
            if (first := next(frames, None)) is None:
                raise InputError(f"{path}: is empty: it holds no frames")
            graph = _filters(stream, first, "rgb24" if colour else "gray", rate, size)
            for frame in chain([first], frames, [None]):
                last = frame or last
                graph.push(frame)
                with suppress(av.BlockingIOError, av.EOFError):
                    while True:
                        upright = np.rot90(graph.pull().to_ndarray(), round(first.rotation / 90))
                        yield np.ascontiguousarray(upright)
                        count += 1
                        check_duration(path, count / rate)
    except (av.FFmpegError, ValueError) as error:
        cause = "is truncated or damaged" if last else "is not video, or is truncated or damaged"
        raise InputError(f"{path}: {cause}") from error
    if declared - (seconds := count / rate) > max(_DURATION_SLACK_SECONDS, 1 / rate):
        raise InputError(f"{path}: is truncated: {seconds:.1f} s of {declared:.1f} s are there")


def _check_pixels(source: object, width: int, height: int, most: int) -> None:
    if width * height > most:
        raise InputError(
            f"{source}: {width}x{height} is over {most // 10**6} megapixels; shrink it"
        )


def _picture_track(container: Any, path: Path) -> Any:
    import av

    for stream in container.streams.video:
        if not stream.disposition & av.stream.Disposition.attached_pic:
            _check_pixels(path, stream.width, stream.height, _MOST_FRAME_PIXELS)
            return stream
    raise InputError(f"{path}: has no picture track")


class StatedPicture(NamedTuple):
    width: int
    height: int
    rate: float
    frames: int  # 0 if the header does not say.


def stated_picture(path: Path) -> StatedPicture:
    import av

    try:
        with open_media(path) as container:
            stream = _picture_track(container, path)
            rate = float(stream.average_rate or stream.guessed_rate or FRAME_RATE)
            codec = stream.codec_context
            return StatedPicture(codec.width, codec.height, rate, stream.frames)
    except av.FFmpegError as error:
        raise InputError(f"{path}: is not video, or is truncated or damaged") from error


def stated_seconds(path: Path) -> float:
    """By the header alone; 0 if it does not say, or cannot be read."""
    import av

    with suppress(av.FFmpegError), open_media(path) as container:
        return (container.duration or 0) / 1e6
    return 0.0


def _filters(stream: Any, first: Any, pixel_format: str, rate: int, size: int | None) -> Any:
    import av.filter

    graph = av.filter.Graph()
    graph.threads = 1
    width = round(first.width * (stream.sample_aspect_ratio or 1))  # Square pixels.
    graph.link_nodes(
        graph.add_buffer(None, first.width, first.height, first.format, None, stream.time_base),
        graph.add("fps", str(rate)),
        graph.add("scale", f"{size or width}:{size or first.height}"),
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


def read_picture(given: str | os.PathLike[str] | Pixels, size: int) -> Pixels:
    """Upright, in colour, and squeezed to a square."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.fromarray(given) if isinstance(given, np.ndarray) else Image.open(given)
        _check_pixels(given, *image.size, _MOST_PICTURE_PIXELS)
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):  # `convert` would clip it to white.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB").resize((size, size)))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{given}: not a readable picture ({error})") from error


def enlarged(frames: Pixels, factor: int) -> Pixels:
    return frames.repeat(factor, axis=1).repeat(factor, axis=2)


def write_mp4(file: BinaryIO, frames: Iterable[Pixels], rate: int) -> None:
    """Grey or colour frames of even size as H.264, which browsers play."""
    import av

    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", rate, options={"crf": "14"})
        for index, frame in enumerate(frames):
            if not index:
                stream.height, stream.width = frame.shape[:2]
            layout = "gray" if frame.ndim == 2 else "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), layout)))
        container.mux(stream.encode())
