"""Spectrograms of 16 kHz speech, and its pitch."""

from functools import cache

import torch
from torch import Tensor

from transmodal.media import SAMPLE_RATE

HOP = 160


def stft(samples: Tensor, size: int) -> Tensor:
    """Complex frames [..., bins, samples // HOP + 1]."""
    window = torch.hann_window(size, device=samples.device)
    return torch.stft(samples, size, HOP, window=window, pad_mode="constant", return_complex=True)


def griffin_lim(magnitudes: Tensor, rounds: int = 32) -> Tensor:
    """Samples whose `stft` has these magnitudes [bins, frames], with Perraudin's (2013) momentum.

    librosa's compiles for 12 s at each start, and PyPI's torchaudio loads beside few PyTorches.
    """
    size = 2 * (len(magnitudes) - 1)
    window = torch.hann_window(size, device=magnitudes.device)
    turns = torch.rand(magnitudes.shape, generator=torch.Generator().manual_seed(0))
    guess = last = torch.polar(magnitudes, 2 * torch.pi * turns.to(magnitudes))
    for _ in range(rounds):
        samples = torch.istft(magnitudes * guess.sgn(), size, HOP, window=window)
        found = stft(samples, size)
        guess, last = found + 0.99 * (found - last), found
    return samples


@cache
def mel_filters(size: int, bands: int) -> Tensor:
    """Area-normalised triangles [bands, bins] on Slaney's scale, as Whisper and librosa use."""
    with torch.inference_mode(False):
        # The scale is linear up to 1 kHz (15 mels), then logarithmic.
        log_step = torch.tensor(6.4).log() / 27
        top = 15 + torch.tensor(SAMPLE_RATE / 2000).log() / log_step
        mels = torch.linspace(0, float(top), bands + 2)
        edges = torch.where(mels < 15, mels * 200 / 3, 1000 * ((mels - 15) * log_step).exp())[
            :, None
        ]
        hertz = torch.linspace(0, SAMPLE_RATE / 2, size // 2 + 1)
        rising = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2])
        falling = (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
        return torch.minimum(rising, falling).clamp(min=0) * 2 / (edges[2:] - edges[:-2])


def mel_power(samples: Tensor, bands: int = 80) -> Tensor:
    """Power [bands, samples // HOP] in 25 ms windows."""
    power = torch.view_as_real(stft(samples, 400)[..., :-1]).square().sum(dim=-1)
    return mel_filters(400, bands).to(samples.device) @ power


def cepstra(samples: Tensor, count: int) -> Tensor:
    """The first mel cepstral coefficients [count, samples // HOP] of 40 bands."""
    bands = torch.arange(40, device=samples.device)
    cosines = torch.cos(torch.pi / 40 * bands[:count, None] * (bands + 0.5))
    return cosines @ (mel_power(samples, 40) + 1e-6).log()


def track_pitch(samples: Tensor) -> tuple[Tensor, Tensor]:
    """Pitch in hertz [..., frames], and how periodic each frame is, from 0 to about 1.

    This is Boersma's (1993) autocorrelation method, without its path search.
    """
    rate, size, padded = SAMPLE_RATE // 4, 192, 256  # Pitch lives in the lowest 2 kHz.
    window = torch.hann_window(4 * size, device=samples.device)
    spectra = torch.stft(
        samples, 4 * padded, HOP, 4 * size, window, pad_mode="constant", return_complex=True
    )
    power = spectra[..., : padded // 2 + 1, :].abs().square().mT
    lags = torch.arange(rate // 200, rate // 30, device=samples.device)  # Doubled: 60 to 400 Hz.
    taper = torch.fft.irfft(torch.fft.rfft(window, 4 * padded).abs().square())[::2]
    correlation = torch.fft.irfft(power, 2 * padded)
    correlation = correlation[..., lags] / (correlation[..., :1] + 1e-6) * (taper[0] / taper[lags])
    # Every multiple of the period fits too, so favour the shortest.
    best = (correlation - 0.05 * lags.log2()).argmax(dim=-1, keepdim=True)
    return 2 * rate / lags[best[..., 0]], correlation.gather(-1, best)[..., 0]
