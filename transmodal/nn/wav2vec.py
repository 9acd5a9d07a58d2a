"""A Hugging Face HuBERT, wav2vec2 or WavLM, rearranged for speed."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.nn.packed import pack
from transmodal.pauses import FRAME

_FRAMES_AT_ONCE = 100  # The first layer's output for so many still fits in the processor's cache.


def speed_up(network: Any) -> None:
    """For inference on one waveform at a time. Its outputs stay the same."""
    if network.config.to_dict().get("feat_extract_norm") == "group":
        network.feature_extractor = _Front(network.feature_extractor)
    pack(network)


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
            x = first.activation(functional.linear(part.unfold(0, *window), weight, bias))
            for layer, linear in zip(later, self.linears, strict=True):
                windows = x.unfold(0, layer.conv.kernel_size[0], layer.conv.stride[0])
                x = layer.activation(linear(windows.mT.flatten(1)))
            parts.append(x)
        return torch.cat(parts).T[None]

    def _normalised_first_layer(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Each channel's mean and variance over time follow from those of the windows."""
        layer, windows = self.conv_layers[0], windows.double()
        weight, norm = layer.conv.weight[:, 0].double(), layer.layer_norm
        variance = (weight @ torch.cov(windows.T, correction=0) * weight).sum(dim=1)
        weight = weight * (norm.weight / (variance + norm.eps).sqrt())[:, None]
        return weight.float(), (norm.bias - weight @ windows.mean(dim=0)).float()
