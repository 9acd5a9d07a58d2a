"""The speaker vector: the long-term level and spread of each mel band."""

import torch
from torch import Tensor

from transmodal.media import Waveform
from transmodal.nn.spectra import mel_power

WIDTH = 80


def voiceprint(samples: Waveform) -> Tensor:
    power = mel_power(torch.from_numpy(samples), WIDTH // 2)
    energy = power.sum(dim=0)
    levels = (power[:, energy >= energy.median()] + 1e-6).log()
    return torch.cat([levels.mean(dim=1) + 5, levels.std(dim=1, correction=0) - 2]) / 4
