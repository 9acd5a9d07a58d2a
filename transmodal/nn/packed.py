"""Linear layers for inference on a CPU, their weights laid out once as oneDNN multiplies them."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 256


class _PackedLinear(nn.Linear):
    @cached_property
    def _packed(self) -> Any:
        return torch.ops.mkldnn._reorder_linear_weight(self.weight.detach(), _TYPICAL_ROWS)

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu or torch.is_grad_enabled():
            return super().forward(x)
        multiply = torch.ops.mkldnn._linear_pointwise
        result: Tensor = multiply(x.contiguous(), self._packed, self.bias, "none", [], "")
        return result


def pack(module: nn.Module) -> None:
    """Speed up the linear layers below `module`, whose weights must not change afterwards."""
    for layer in module.modules() if torch.backends.mkldnn.is_available() else ():
        if type(layer) is nn.Linear:
            layer.__class__ = _PackedLinear
