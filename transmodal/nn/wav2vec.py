"""A Hugging Face HuBERT, wav2vec2 or WavLM, rearranged for speed."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.nn.packed import pack
from transmodal.pauses import FRAME

_FRAMES_AT_ONCE = 50  # The first layer's output for so many still fits in the processor's cache.


def speed_up(network: Any) -> None:
    """For inference on one waveform at a time. Its outputs stay the same."""
    if network.config.to_dict().get("feat_extract_norm") == "group":
        network.feature_extractor = _Front(network.feature_extractor)
    pack(network)


class _Front(nn.Module):
    """Gives what transformers' feature encoder with group normalisation does."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.conv_layers = original.conv_layers  # Its name, so that the model saves as before.
        self._reach = 1
        for layer in reversed(self.conv_layers):
            self._reach = (self._reach - 1) * layer.conv.stride[0] + layer.conv.kernel_size[0]

    def forward(self, samples: Tensor) -> Tensor:
        """Features [1, channels, frames] of samples [1, time]."""
        first, *later = self.conv_layers
        window = first.conv.kernel_size[0], first.conv.stride[0]
        weight, bias = self._normalised_first_layer(samples[0].unfold(0, *window))
        kernels = [
            layer.conv.weight[:, :, None].contiguous(memory_format=torch.channels_last)
            for layer in later
        ]
        step, parts = _FRAMES_AT_ONCE * FRAME, []
        for start in range(0, samples.shape[1] - self._reach + 1, step):
            part = samples[0, start : start + step - FRAME + self._reach]
            x = first.activation(functional.linear(part.unfold(0, *window), weight, bias))
            x = x[None, None].permute(0, 3, 1, 2)  # Channels stay last in memory.
            for layer, kernel in zip(later, kernels, strict=True):
                stride = 1, layer.conv.stride[0]
                x = layer.activation(functional.conv2d(x, kernel, layer.conv.bias, stride))
            parts.append(x[0, :, 0].T)
        return torch.cat(parts).T[None]

    def _normalised_first_layer(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Each channel's mean and variance over time follow from those of the windows."""
        layer, windows = self.conv_layers[0], windows.double()
        weight, norm = layer.conv.weight[:, 0].double(), layer.layer_norm
        variance = (weight @ torch.cov(windows.T, correction=0) * weight).sum(dim=1)
        weight = weight * (norm.weight / (variance + norm.eps).sqrt())[:, None]
        return weight.float(), (norm.bias - weight @ windows.mean(dim=0)).float()
