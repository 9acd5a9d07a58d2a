"""Finding speech by its level, and cutting long recordings at pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from transmodal.media import SAMPLE_RATE, Waveform

FRAME = 320
FRAME_RATE = SAMPLE_RATE // FRAME
PEAK = 0.9  # The level that all speech is brought to.

_SPEECH_BAND = slice(3, 76)  # 150-3750 Hz: above hum, and present at every sample rate.
_QUIETEST_DB = -72.0
_RANGE_DB = 38.0  # How far below its peak speech still counts.
_ABOVE_NOISE_DB = 7.0
_SHORTEST_SOUND_FRAMES = 3  # Anything shorter, standing alone, is a click.
_MARGIN = 5 * FRAME  # Weak consonants lie just outside what the level marks.
_WINDOW_SAMPLES = 30 * SAMPLE_RATE


@dataclass(frozen=True)
class Piece:
    samples: Waveform
    pause_before: float  # Seconds since the previous piece.


def _levels(samples: Waveform) -> NDArray[np.float64]:
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    spectra = np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * np.hanning(FRAME))
    power = (np.abs(spectra[:, _SPEECH_BAND]) ** 2).sum(axis=1) * (16 / 3) / FRAME**2
    return np.asarray(10 * np.log10(power + 1e-12))


def _speech_frames(levels: NDArray[np.float64]) -> NDArray[np.intp]:
    if len(levels) < _SHORTEST_SOUND_FRAMES:
        return np.zeros(0, np.intp)
    windows = np.lib.stride_tricks.sliding_window_view(levels, _SHORTEST_SOUND_FRAMES)
    peak = np.median(windows, axis=1).max()
    # Digital silence, as editors insert it, says nothing about the noise under the speech.
    sounding = levels[levels > -110]
    noise = np.percentile(sounding, 5) if len(sounding) else peak
    # Steady hiss, hum or rumble varies less than speech, though a clipped word varies little too.
    least_variation_db = 9 if len(sounding) > FRAME_RATE // 2 else 3
    if peak < _QUIETEST_DB or peak - noise < least_variation_db:
        return np.zeros(0, np.intp)
    loud = levels > max(
        peak - _RANGE_DB, min(noise + _ABOVE_NOISE_DB, peak - least_variation_db / 2)
    )
    nearby = np.convolve(loud, np.ones(11))[5:-5]
    return np.flatnonzero(loud & (nearby >= _SHORTEST_SOUND_FRAMES))


def _excerpt(samples: Waveform, frames: NDArray[np.intp]) -> Waveform:
    """The frames' span with equal margins and level, however the recording was made."""
    start, stop = frames[0] * FRAME - _MARGIN, (frames[-1] + 1) * FRAME + _MARGIN
    inside = samples[max(start, 0) : stop]
    inside = inside - inside.mean()
    padded = np.pad(inside, (max(-start, 0), max(stop - len(samples), 0)))
    return np.asarray(padded * (PEAK / np.abs(padded).max()), np.float32)


def trim(samples: Waveform) -> Waveform | None:
    """The speech in one utterance, at a standard level; None if there is none."""
    frames = _speech_frames(_levels(samples))
    return _excerpt(samples, frames) if len(frames) else None


def longest_pause(samples: Waveform) -> float:
    return float(np.diff(_speech_frames(_levels(samples))).max(initial=1) - 1) / FRAME_RATE


@dataclass(frozen=True)
class Cutter:
    """Cuts at every pause of `pause_seconds`, and at shorter ones to stay within `max_seconds`."""

    pause_seconds: float
    max_seconds: float

    def pieces(self, blocks: Iterable[Waveform]) -> Iterator[Piece]:
        """Yield the speech in a stream of blocks, holding only a window of it at a time."""
        previous_end = None
        for start, samples in self._located(blocks):
            pause = 0 if previous_end is None else max(0, start - previous_end)
            previous_end = start + len(samples)
            yield Piece(samples, pause / SAMPLE_RATE)

    def _located(self, blocks: Iterable[Waveform]) -> Iterator[tuple[int, Waveform]]:
        undecided = round((self.max_seconds + self.pause_seconds) * FRAME_RATE)
        window: Waveform = np.zeros(0, np.float32)
        offset = 0
        for block in blocks:
            window = np.concatenate([window, block])
            if len(window) < _WINDOW_SAMPLES + undecided * FRAME:
                continue
            # Speech that starts near the end of the window may go on, so it waits for more.
            resume = len(window) // FRAME - undecided
            for frames in self._spans(window):
                if frames[0] >= resume:
                    break
                yield offset + frames[0] * FRAME, _excerpt(window, frames)
                resume = max(resume, frames[-1] + 1)
            window, offset = window[resume * FRAME :], offset + resume * FRAME
        for frames in self._spans(window):
            yield offset + frames[0] * FRAME, _excerpt(window, frames)

    def _spans(self, samples: Waveform) -> list[NDArray[np.intp]]:
        levels = _levels(samples)
        frames = _speech_frames(levels)
        cuts = np.flatnonzero(np.diff(frames) > self.pause_seconds * FRAME_RATE) + 1
        spans = np.split(frames, cuts) if len(frames) else []
        return [part for span in spans for part in self._shortened(span, levels)]

    def _shortened(
        self, frames: NDArray[np.intp], levels: NDArray[np.float64]
    ) -> list[NDArray[np.intp]]:
        length = frames[-1] - frames[0] + 1
        if length <= max(self.max_seconds, 1) * FRAME_RATE:
            return [frames]
        # The longest gap wins, then the quietest frame; neither side may be a mere scrap.
        quality = np.diff(frames) * 1000.0 - levels[frames[1:]]
        scrap = min(FRAME_RATE // 2, length // 4)
        quality[(frames[1:] - frames[0] < scrap) | (frames[-1] - frames[:-1] < scrap)] = -np.inf
        cut = int(quality.argmax()) + 1
        return self._shortened(frames[:cut], levels) + self._shortened(frames[cut:], levels)
