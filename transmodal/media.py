"""The one media reader: any container and codec that FFmpeg knows, as 16 kHz mono."""

import io
import struct
import wave
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError, NoSamplesError
from transmodal.files import atomic_file

if TYPE_CHECKING:
    from av.audio.stream import AudioStream
    from av.container import InputContainer

SAMPLE_RATE = 16_000
Waveform = NDArray[np.float32]
Audio = str | Path | Waveform

# Codec delay and padding make honest files differ a little from their headers.
_DURATION_SLACK_SECONDS = 0.25
_BLOCK_SAMPLES = 4 * SAMPLE_RATE
MOST_HOURS = 24


def open_media(path: Path) -> InputContainer:
    import av

    _require_whole_file(path)
    # Playlists name other files and hosts; a recording needs neither.
    return av.open(str(path.absolute()), options={"protocol_whitelist": "file"})


def check_duration(path: Path, seconds: float) -> None:
    if seconds > 3600 * MOST_HOURS:
        raise InputError(f"{path}: lasts over {MOST_HOURS} hours; cut it")


def has_sound(path: Path) -> bool:
    with open_media(path) as container:
        return bool(container.streams.audio)


def stream_audio(path: Path) -> Iterator[Waveform]:
    """Yield the first sound track in blocks, so that memory does not depend on its length."""
    import av

    if path.suffix.lower() == ".pcm" and path.is_file() and path.stat().st_size > 1:
        # No header: 16 kHz and 16 bits, as in KsponSpeech. A last odd byte is dropped.
        check_duration(path, path.stat().st_size / 2 / SAMPLE_RATE)
        raw = np.memmap(path, "<i2", "r", shape=path.stat().st_size // 2)
        starts = range(0, len(raw), _BLOCK_SAMPLES)
        yield from (from_pcm(raw[start : start + _BLOCK_SAMPLES]) for start in starts)
        return
    samples = 0
    try:
        with open_media(path) as container:
            if not container.streams.audio:
                raise InputError(f"{path}: has no sound track")
            stream = container.streams.audio[0]
            declared = _declared_seconds(container, stream)
            is_wav = container.format.name == "wav"
            check_duration(path, (container.duration or 0) / 1e6 if is_wav else declared)
            resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE, frame_size=_BLOCK_SAMPLES)
            for frame in chain(container.decode(stream), [None]):
                for block in resampler.resample(frame):
                    samples += block.samples
                    check_duration(path, samples / SAMPLE_RATE)
                    yield _finite(path, block.to_ndarray()[0])
    except (av.FFmpegError, ValueError) as error:
        cause = "is truncated or damaged" if samples else "is not audio, or is truncated or damaged"
        raise InputError(f"{path}: {cause}") from error
    seconds = samples / SAMPLE_RATE
    if declared - seconds > _DURATION_SLACK_SECONDS:
        raise InputError(f"{path}: is truncated: {seconds:.1f} s of {declared:.1f} s are there")
    if not samples:
        raise NoSamplesError(f"{path}: is empty: it holds no samples")


def read_audio(path: Path) -> Waveform:
    return np.concatenate(list(stream_audio(path)))


def audio_name(audio: Audio) -> str:
    return "the samples" if isinstance(audio, np.ndarray) else str(audio)


def audio_blocks(audio: Audio) -> Iterator[Waveform]:
    """`stream_audio` for a path, or for mono samples at 16 kHz that are in memory already."""
    if not isinstance(audio, np.ndarray):
        yield from stream_audio(Path(audio))
    elif audio.ndim != 1 or audio.dtype.kind != "f":
        raise InputError("the samples must be a one-dimensional array of floats, at 16 kHz")
    else:
        for start in range(0, len(audio), _BLOCK_SAMPLES):
            yield _finite("the samples", audio[start : start + _BLOCK_SAMPLES].astype(np.float32))


def _finite(path: object, block: NDArray[Any]) -> Waveform:
    if not np.isfinite(block).all():
        raise InputError(f"{path}: is damaged: some samples are not numbers")
    return block


def _require_whole_file(path: Path) -> None:
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            header = file.read(12)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if size == 0:
        raise InputError(f"{path}: is empty")
    # FFmpeg takes a cut WAV file for a shorter one, so only its header can tell.
    if header[:4] == b"RIFF" and header[8:] == b"WAVE":
        (promised,) = struct.unpack("<I", header[4:8])
        written_to_a_pipe = promised >= 0x7FFF0000
        if promised > size and not written_to_a_pipe:
            raise InputError(f"{path}: is truncated: {size} of {promised + 8} bytes are there")


def _declared_seconds(container: InputContainer, stream: AudioStream) -> float:
    """The length that the header states; 0 where FFmpeg would only guess it from a bit rate."""
    name = container.format.name
    has_length_header = name != "mp3" or (stream.start_time or 0) > 0
    if name in ("aac", "wav", "mpeg", "mpegts", "amr", "ac3") or not has_length_header:
        return 0.0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # The container's length is that of its longest track, which may be the picture.
    if len(container.streams) == 1 and container.duration:
        return container.duration / 1e6 - float((stream.start_time or 0) * (stream.time_base or 0))
    return 0.0


def resample(samples: Waveform, rate: int) -> Waveform:
    import soxr

    return np.asarray(soxr.resample(samples, rate, SAMPLE_RATE))


def to_pcm(samples: Waveform) -> NDArray[np.int16]:
    return np.asarray(np.round(np.clip(samples, -1, 1) * 32767), "<i2")


def from_pcm(samples: NDArray[np.int16]) -> Waveform:
    return np.asarray(samples / np.float32(32767), np.float32)


def _write_pcm(file: BinaryIO, blocks: Iterable[Waveform]) -> None:
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for block in blocks:
            writer.writeframes(to_pcm(block).tobytes())


def write_wav(path: Path, blocks: Iterable[Waveform]) -> None:
    """Write 16-bit mono. If `blocks` raises, no file is left."""
    with atomic_file(path) as partial, partial.open("wb") as file:
        _write_pcm(file, blocks)


def wav_bytes(samples: Waveform) -> bytes:
    buffer = io.BytesIO()
    _write_pcm(buffer, [samples])
    return buffer.getvalue()
