"""One-dimensional convolutions for inference, which keep the channels last in memory.

They take and give [1, channels, time], so they stand in for PyTorch's own.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

_TILE = 32
# With fewer channels or taps, the transforms cost more than they save.
_FEWEST_CHANNELS, _FEWEST_TAPS = 64, 7


class _ChannelsLast(nn.Module):
    weight: Tensor

    def __init__(self, layer: nn.Conv1d | nn.ConvTranspose1d) -> None:
        super().__init__()
        weight = layer.weight.detach()[:, :, None]
        self.register_buffer("weight", weight.contiguous(memory_format=torch.channels_last))
        self.bias = layer.bias
        self._convolve = functional.conv_transpose2d if layer.transposed else functional.conv2d
        self._options: dict[str, Any] = {
            "stride": (1, *layer.stride),
            "padding": (0, *layer.padding),
            "dilation": (1, *layer.dilation),
        }

    def forward(self, x: Tensor) -> Tensor:
        planes = x.mT.to(self.weight.dtype).contiguous()[:, None].permute(0, 3, 1, 2)
        result: Tensor = self._convolve(planes, self.weight, self.bias, **self._options)
        return result[:, :, 0]


class _Fourier(nn.Module):
    """Overlap-save: in the spectrum of each short tile, eleven taps cost as much as three."""

    analysis: Tensor
    mixing: Tensor
    synthesis: Tensor
    bias: Any

    def __init__(self, layer: nn.Conv1d) -> None:
        super().__init__()
        (taps,), (self._dilation,) = layer.kernel_size, layer.dilation
        self._before, self._step, self.bias = taps // 2, _TILE - taps + 1, layer.bias
        # Frequencies halfway between the usual ones all have a sine and a cosine.
        angles = (torch.arange(_TILE // 2)[:, None] + 0.5) * torch.arange(_TILE).double()
        angles = angles * (2 * torch.pi / _TILE)
        waves = torch.stack([angles.cos(), angles.sin()], dim=1).to(layer.weight)
        cosine, sine = torch.einsum("fpt,oit->pfio", waves[:, :, :taps], layer.weight.detach())
        rows = torch.cat([cosine, -sine], dim=2), torch.cat([sine, cosine], dim=2)
        self.register_buffer("analysis", waves.flatten(0, 1))
        self.register_buffer("mixing", torch.cat(rows, dim=1))
        self.register_buffer("synthesis", self.analysis.T[: self._step].contiguous() * 2 / _TILE)

    def forward(self, x: Tensor) -> Tensor:
        (_, channels, length), phases, step = x.shape, self._dilation, self._step
        # A dilated kernel is a plain one on each of the signal's interleaved phases.
        tiles, before = -(-length // (phases * step)), self._before * phases
        padded = functional.pad(x[0].T, (0, 0, before, tiles * step * phases - length + before))
        windows = padded.view(-1, phases, channels).unfold(0, _TILE, step).mT
        spectra = torch.bmm(self.analysis.expand(tiles * phases, -1, -1), windows.flatten(0, 1))
        mixed = torch.bmm(spectra.view(len(spectra), -1, 2 * channels).transpose(0, 1), self.mixing)
        mixed = mixed.transpose(0, 1).reshape(len(spectra), _TILE, -1)
        result = torch.baddbmm(self.bias, self.synthesis.expand(len(mixed), -1, -1), mixed)
        return result.view(tiles, phases, step, -1).transpose(1, 2).flatten(0, 2)[:length].T[None]


def replace_weight_normed(module: nn.Module) -> None:
    """Replace each weight-normalised convolution below `module`. They must keep the length."""
    for name, child in module.named_children():
        if not parametrize.is_parametrized(child):
            replace_weight_normed(child)
        elif isinstance(child, nn.Conv1d) and _suits_fourier(child):
            setattr(module, name, _Fourier(child))
        elif isinstance(child, nn.Conv1d | nn.ConvTranspose1d):
            setattr(module, name, _ChannelsLast(child))


def _suits_fourier(layer: nn.Conv1d) -> bool:
    wide = layer.in_channels == layer.out_channels >= _FEWEST_CHANNELS
    return wide and _FEWEST_TAPS <= layer.kernel_size[0] < _TILE // 2
