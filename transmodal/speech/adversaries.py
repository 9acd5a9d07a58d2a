"""HiFi-GAN's losses, and its period and scale discriminators (Kong, Kim and Bae, 2020).

SpeechBrain's have one size, too slow for a CPU, and ESPnet's differ from the published layers.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm, weight_norm

from transmodal.nn.spectra import mel_filters
from transmodal.speech.hifigan import SLOPE

MEL_WEIGHT, _FEATURE_WEIGHT = 45, 2
_PERIODS = (2, 3, 5, 7, 11)
_JUDGED_SAMPLES = 8960


def mel_loss(fake: Tensor, real: Tensor) -> Tensor:
    def log_mel(samples: Tensor) -> Tensor:
        window = torch.hann_window(1024, device=samples.device)
        spectra = torch.stft(samples.float(), 1024, 256, window=window, return_complex=True)
        magnitudes = (torch.view_as_real(spectra).square().sum(dim=-1) + 1e-9).sqrt()
        return (mel_filters(1024, 80).to(samples.device) @ magnitudes).clamp(min=1e-5).log()

    with torch.autocast(fake.device.type, enabled=False):
        return functional.l1_loss(log_mel(fake), log_mel(real))


class _Discriminator(nn.Module):
    layers: nn.ModuleList

    def outputs(self, x: Tensor) -> list[Tensor]:
        """Of every layer. The last is the verdict: 1 for real, 0 for generated."""
        found = []
        for layer in self.layers[:-1]:
            x = functional.leaky_relu(layer(x), SLOPE)
            found.append(x)
        return [*found, self.layers[-1](x)]


class PeriodDiscriminator(_Discriminator):
    def __init__(self, period: int, width: int) -> None:
        super().__init__()
        self.period = period
        channels = pairwise([1, width // 32, width // 8, width // 2, width, width])
        layers = [
            nn.Conv1d(*sizes, 5, stride, 2)
            for sizes, stride in zip(channels, (3, 3, 3, 3, 1), strict=True)
        ]
        self.layers = nn.ModuleList(map(weight_norm, [*layers, nn.Conv1d(width, 1, 3, 1, 1)]))

    def forward(self, samples: Tensor) -> list[Tensor]:
        padded = functional.pad(samples, (0, -samples.shape[1] % self.period), "reflect")
        # Each phase of the period is judged by itself, so the phases can join the batch.
        return self.outputs(padded.view(len(padded), -1, self.period).mT.flatten(0, 1)[:, None])


class ScaleDiscriminator(_Discriminator):
    def __init__(self, halvings: int, width: int) -> None:
        super().__init__()
        self.halvings = halvings
        channels = pairwise([1, width // 8, width // 8, width // 4, width // 2, *[width] * 3])
        kernels, strides = (15, 41, 41, 41, 41, 41, 5), (1, 2, 2, 4, 4, 1, 1)
        most = max(1, width // 64)  # Narrow models keep the published size of a group.
        groups = (1, max(1, most // 4), most, most, most, most, 1)
        layers = [
            nn.Conv1d(*sizes, kernel, stride, kernel // 2, groups=count)
            for sizes, kernel, stride, count in zip(channels, kernels, strides, groups, strict=True)
        ]
        norm = weight_norm if halvings else spectral_norm
        self.layers = nn.ModuleList(norm(each) for each in [*layers, nn.Conv1d(width, 1, 3, 1, 1)])

    def forward(self, samples: Tensor) -> list[Tensor]:
        x = samples[:, None]
        for _ in range(self.halvings):
            x = functional.avg_pool1d(x, 4, 2, 2)
        return self.outputs(x)


class Adversaries(nn.Module):
    def __init__(self, width: int) -> None:
        """`width` is that of the widest layers: 1024 as published."""
        super().__init__()
        self.periods = nn.ModuleList(PeriodDiscriminator(each, width) for each in _PERIODS)
        self.scales = nn.ModuleList(ScaleDiscriminator(each, width) for each in range(3))

    def _judge(self, samples: Tensor) -> list[list[Tensor]]:
        return [judge(samples) for judge in (*self.periods, *self.scales)]

    def forward(self, fake: Tensor, real: Tensor) -> dict[str, Tensor]:
        """Losses to sum: `discriminator` reaches only these weights, the others only `fake`."""
        start = int(torch.randint(1 + max(0, fake.shape[1] - _JUDGED_SAMPLES), ()))
        fake, real = (each[:, start : start + _JUDGED_SAMPLES] for each in (fake, real))
        both = self._judge(torch.cat([real, fake.detach()]))
        self.requires_grad_(False)
        fooled = self._judge(fake)
        self.requires_grad_(True)
        verdicts = [outputs[-1].float().chunk(2) for outputs in both]
        terms = {
            "discriminator": [(1 - yes).square() + no.square() for yes, no in verdicts],
            "adversarial": [(1 - outputs[-1].float()).square() for outputs in fooled],
            "features": [
                _FEATURE_WEIGHT * (ours - theirs.detach().chunk(2)[0]).abs()
                for judged in zip(fooled, both, strict=True)
                for ours, theirs in zip(*judged, strict=True)
            ],
        }
        return {name: torch.stack([t.float().mean() for t in terms[name]]).sum() for name in terms}
