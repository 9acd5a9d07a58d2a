"""A speaker vector that needs no training: the long-term level and spread of each mel band."""

import torch
from torch import Tensor

from transmodal.nn.spectra import mel_power
from transmodal.speakers.base import SpeakerEncoder


class Voiceprint(SpeakerEncoder):
    width = 80

    def forward(self, samples: Tensor) -> Tensor:
        power = mel_power(samples, self.width // 2)
        energy = power.sum(dim=0)
        levels = (power[:, energy >= energy.median()] + 1e-6).log()
        return torch.cat([levels.mean(dim=1) + 5, levels.std(dim=1, correction=0) - 2]) / 4
