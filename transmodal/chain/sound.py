"""Between waveforms and the log-mel frames that the chain hears and speaks."""

import numpy as np
import torch
from torch import Tensor

from transmodal.media import Waveform
from transmodal.nn.spectra import HOP, griffin_lim, mel_filters, mel_power

FRAMES_A_SECOND = 50
_FLOOR_DB, _SPREAD_DB = 60, 15  # Below a recording's peak, so that its loudness does not matter.
_WINDOW = 400


def mel_frames(samples: Waveform, bands: int) -> Tensor:
    """[frame, band], from -2 to 2, without the silence at either end."""
    padded = torch.nn.functional.pad(torch.tensor(samples), (0, 16 * HOP))
    power = torch.nn.functional.avg_pool1d(mel_power(padded, bands), 2).T
    decibels = 10 * (power / power.max().clamp(min=1e-12) + 1e-12).log10()
    loud = (decibels.amax(dim=1) > -45).nonzero()[:, 0].tolist() or [0]
    kept = decibels[loud[0] : max(loud[-1] + 2, loud[0] + 8)]
    return (kept.clamp(min=-_FLOOR_DB) + _FLOOR_DB / 2) / _SPREAD_DB


def waveform(frames: Tensor) -> Waveform:
    levels = torch.nn.functional.interpolate(frames.T[None], scale_factor=2, mode="linear")[0]
    power = 10 ** (levels * _SPREAD_DB / 10)
    spectrum = (mel_filters(_WINDOW, len(power)).pinverse() @ power).clamp(min=0).sqrt()
    samples = griffin_lim(spectrum)
    return np.asarray(0.7 * samples / samples.abs().max(), np.float32)
