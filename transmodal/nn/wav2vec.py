"""A Hugging Face HuBERT, wav2vec2 or WavLM, rearranged for speed."""

from functools import cached_property, partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.nn.packed import pack, then_gelu
from transmodal.pauses import FRAME

_FRAMES_AT_ONCE = 100  # The first layer's output for so many still fits in the processor's cache.


def speed_up(network: Any) -> None:
    """For inference on one waveform at a time. Its outputs stay the same."""
    config = network.config
    if config.model_type in ("hubert", "wav2vec2", "wavlm"):
        if (config.feat_extract_norm, config.feat_extract_activation) == ("group", "gelu"):
            network.feature_extractor = _Front(network.feature_extractor)
        # Only methods are replaced, so that the model saves as before.
        positions = network.encoder.pos_conv_embed.conv
        positions.forward = _LongConvolution(positions)
        for layer in network.encoder.layers if config.hidden_act == "gelu" else ():
            layer.feed_forward.forward = partial(_feed_forward, layer.feed_forward)
    pack(network)


def _feed_forward(layer: Any, x: Tensor) -> Tensor:
    result: Tensor = layer.output_dense(then_gelu(layer.intermediate_dense, x))
    return result


class _LongConvolution:
    """The grouped convolution of 128 taps that gives positions, by overlap-save."""

    def __init__(self, layer: Any) -> None:
        self._layer, (self._taps,) = layer, layer.kernel_size
        self._tile = 3 * self._taps // 2

    @cached_property
    def _spectra(self) -> Tensor:
        """[frequencies x groups, inputs, outputs]"""
        weight = self._layer.weight.detach().unflatten(0, (self._layer.groups, -1))
        spectra: Tensor = torch.fft.rfft(weight, self._tile).conj().resolve_conj()
        return spectra.permute(3, 0, 2, 1).flatten(0, 1).contiguous()

    def __call__(self, x: Tensor) -> Tensor:
        (margin,), groups = self._layer.padding, self._layer.groups
        length, step = x.shape[2] + 2 * margin - self._taps + 1, self._tile - self._taps + 1
        padded = functional.pad(x.squeeze(0), (margin, margin + -length % step))
        tiles = torch.fft.rfft(padded.unfold(1, self._tile, step)).unflatten(0, (groups, -1))
        mixed = tiles.permute(3, 0, 2, 1).flatten(0, 1) @ self._spectra
        mixed = mixed.unflatten(0, (-1, groups)).permute(1, 3, 2, 0).flatten(0, 1)
        result = torch.fft.irfft(mixed, self._tile)[:, :, :step].flatten(1)[None, :, :length]
        return cast(Tensor, result + self._layer.bias[:, None])


def _as_linear(convolution: nn.Conv1d) -> nn.Linear:
    """Its weights are buffers that are not saved, since the convolution still is."""
    weight = convolution.weight.detach().mT.flatten(1)
    linear = nn.Linear(weight.shape[1], len(weight), device="meta")
    for name, value in (("weight", weight), ("bias", convolution.bias)):
        delattr(linear, name)
        linear.register_buffer(name, None if value is None else value.detach(), persistent=False)
    return linear


class _Front(nn.Module):
    """Gives what transformers' feature encoder with group normalisation does."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.conv_layers = original.conv_layers  # Its name, so that the model saves as before.
        self.linears = nn.ModuleList(_as_linear(layer.conv) for layer in self.conv_layers[1:])
        self._reach = 1
        for layer in reversed(self.conv_layers):
            self._reach = (self._reach - 1) * layer.conv.stride[0] + layer.conv.kernel_size[0]

    def forward(self, samples: Tensor) -> Tensor:
        """Features [1, channels, frames] of samples [1, time]."""
        first, *later = self.conv_layers
        window = first.conv.kernel_size[0], first.conv.stride[0]
        weight, bias = self._normalised_first_layer(samples[0].unfold(0, *window))
        step, parts = _FRAMES_AT_ONCE * FRAME, []
        for start in range(0, samples.shape[1] - self._reach + 1, step):
            part = samples[0, start : start + step - FRAME + self._reach]
            x = functional.gelu(functional.linear(part.unfold(0, *window), weight, bias))
            x = x.to(getattr(self.linears[0], "multiplies_in", x.dtype))  # Less to copy below.
            for layer, linear in zip(later, self.linears, strict=True):
                windows = x.unfold(0, layer.conv.kernel_size[0], layer.conv.stride[0])
                x = then_gelu(cast(nn.Linear, linear), windows.mT.flatten(1))
            parts.append(x)
        return torch.cat(parts).float().T[None]

    def _normalised_first_layer(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Each channel's mean and variance over time follow from those of the windows."""
        layer, windows = self.conv_layers[0], windows.double()
        weight, norm = layer.conv.weight[:, 0].double(), layer.layer_norm
        variance = (weight @ torch.cov(windows.T, correction=0) * weight).sum(dim=1)
        weight = weight * (norm.weight / (variance + norm.eps).sqrt())[:, None]
        return weight.float(), (norm.bias - weight @ windows.mean(dim=0)).float()
