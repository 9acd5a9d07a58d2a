"""Linear layers for inference on a CPU, their weights laid out once as oneDNN multiplies them."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 256
_NARROWEST_REDUCED = 256  # Below this, converting costs what bfloat16 saves.


def has_bfloat16(device: torch.device) -> bool:
    """Whether it is a CPU that multiplies bfloat16 natively, at twice the speed of float32."""
    native = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and native and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def reduce_precision(module: nn.Module) -> None:
    """Let packed layers multiply in bfloat16. Call it before their first use."""
    for layer in module.modules():
        if isinstance(layer, _PackedLinear) and layer.in_features >= _NARROWEST_REDUCED:
            layer.multiplies_in = torch.bfloat16


class _PackedLinear(nn.Linear):
    multiplies_in = torch.float32

    @cached_property
    def _packed(self) -> Any:
        weight = self.weight.detach().to(self.multiplies_in)
        return torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)

    def forward(self, x: Tensor) -> Tensor:
        if not _is_cpu_inference(x):
            return super().forward(x)
        result = self.multiply(x, None, "none", "").float()
        return result if self.bias is None else result.add_(self.bias)

    def multiply(self, x: Tensor, bias: Tensor | None, then: str, algorithm: str) -> Tensor:
        x = x.to(self.multiplies_in).contiguous()
        result: Tensor = torch.ops.mkldnn._linear_pointwise(
            x, self._packed, bias, then, [], algorithm
        )
        return result


def _is_cpu_inference(x: Tensor) -> bool:
    return x.is_cpu and not torch.is_grad_enabled()


def then_gelu(layer: nn.Linear, x: Tensor) -> Tensor:
    """One step for a packed layer, whose result stays in the type that it multiplies in."""
    if isinstance(layer, _PackedLinear) and _is_cpu_inference(x):
        return layer.multiply(x, layer.bias, "gelu", "none")
    return nn.functional.gelu(layer(x))


def pack(module: nn.Module) -> None:
    """Speed up the linear layers below `module`, whose weights must not change afterwards."""
    # With only AVX2, PyTorch's plain layers are a tenth faster.
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    for layer in module.modules() if is_wide and torch.backends.mkldnn.is_available() else ():
        if type(layer) is nn.Linear:
            layer.__class__ = _PackedLinear
