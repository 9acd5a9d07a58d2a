"""Copies of a recording as another throat, room or telephone would give it."""

import numpy as np
from scipy import fft

from transmodal.media import SAMPLE_RATE, Waveform, resample


def perturb(samples: Waveform, rng: np.random.Generator) -> Waveform:
    # Playing at another rate moves pace, pitch and formants together.
    samples = resample(
        np.pad(samples, int(rng.integers(1600, 3200))), int(rng.integers(140, 185)) * 100
    )
    if rng.random() < 0.6:
        white = rng.standard_normal(len(samples))
        noise = white if rng.random() < 0.5 else np.convolve(white, 0.9 ** np.arange(40), "same")
        below_speech_db = rng.uniform(15, 45)
        samples = samples + noise * (samples.std() / noise.std() * 10 ** (-below_speech_db / 20))
    if rng.random() < 0.45:
        size = fft.next_fast_len(len(samples), real=True)
        spectrum = fft.rfft(samples, size)
        cutoff = rng.choice([3500, 3800, 4000, 5500])
        spectrum[fft.rfftfreq(size, 1 / SAMPLE_RATE) > cutoff] = 0
        samples = fft.irfft(spectrum, size)[: len(samples)]
    return samples.astype(np.float32)
