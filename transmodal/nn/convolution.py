"""Convolutions over [batch, time, width], written as linear layers.

That keeps the layout of the blocks around them, and lets Muon and int8 treat them like any other.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Convolution(nn.Module):
    def __init__(
        self, width: int, out: int, kernel: int, stride: int = 1, causal: bool = False
    ) -> None:
        super().__init__()
        self.kernel, self.stride, self.causal = kernel, stride, causal
        self.linear = nn.Linear(kernel * width, out)

    def forward(self, x: Tensor) -> Tensor:
        before = self.kernel - 1 if self.causal else self.kernel // 2
        padded = functional.pad(x, (0, 0, before, self.kernel - 1 - before))
        taps = [padded[:, tap : tap + x.shape[1] : self.stride] for tap in range(self.kernel)]
        result: Tensor = self.linear(torch.cat(taps, dim=2))
        return result


class ConvolutionStack(nn.Module):
    """Residual layers whose output does not depend on what lies outside `valid` [batch, time]."""

    def __init__(self, width: int, layers: int, kernel: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.convolutions = nn.ModuleList(Convolution(width, width, kernel) for _ in range(layers))
        self.outputs = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        for norm, convolution, output in zip(
            self.norms, self.convolutions, self.outputs, strict=True
        ):
            x = x + output(functional.gelu(self.dropout(convolution(norm(x) * valid[:, :, None]))))
        return x
