"""Copies of a recording as another throat, room or telephone would give it."""

import numpy as np
from scipy import fft

from transmodal.media import SAMPLE_RATE, Waveform, resample
from transmodal.pauses import PEAK

_EQUALISER_BANDS = 8


def perturb(samples: Waveform, rng: np.random.Generator) -> Waveform:
    """Time is stretched evenly, so each moment of the copy can be traced to the original."""
    # Playing at another rate moves pace, pitch and formants together.
    samples = resample(samples, int(round(SAMPLE_RATE * np.exp(rng.uniform(-0.2, 0.2)), -2)))
    if rng.random() < 0.6:
        white = rng.standard_normal(len(samples))
        noise = white if rng.random() < 0.5 else np.convolve(white, 0.9 ** np.arange(40), "same")
        below_speech_db = rng.uniform(15, 45)
        samples = samples + noise * (samples.std() / noise.std() * 10 ** (-below_speech_db / 20))  # type: ignore[assignment]
    size = fft.next_fast_len(len(samples), real=True)
    hertz = fft.rfftfreq(size, 1 / SAMPLE_RATE)
    centres = np.linspace(0, 1, _EQUALISER_BANDS) ** 2 * SAMPLE_RATE / 2
    gains = 10 ** (np.interp(hertz, centres, rng.normal(0, 5, _EQUALISER_BANDS)) / 20)
    if rng.random() < 0.4:
        gains[hertz > rng.choice([3500, 3800, 4000, 5500])] = 0
    filtered = fft.irfft(fft.rfft(samples, size) * gains, size)[: len(samples)]
    return np.asarray(filtered * (PEAK / np.abs(filtered).max()), np.float32)
