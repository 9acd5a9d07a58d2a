"""Linear layers with 8-bit weights, for decoding on x86 CPUs."""

import warnings

import torch
from torch import Tensor, nn

# Seven bits: with eight, AVX2's multiply-add overflows.
_ACTIVATION_STEPS = 63


def is_supported(device: torch.device) -> bool:
    return device.type == "cpu" and "fbgemm" in torch.backends.quantized.supported_engines


class Int8Linear(nn.Module):
    """Scales each input row by itself, so a sentence's result does not depend on its batch."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        scales = weight.abs().amax(dim=1).clamp(min=1e-8) / 127
        zeros = torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # PyTorch deprecates quantised tensors; see setup.cfg.
            quantised = torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8)
        self._packed = torch.ops.quantized.linear_prepack(quantised, None)
        self._multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
        self._bias = linear.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        reach = x.abs().amax(dim=-1, keepdim=True).clamp_min_(1e-8)
        product = self._multiply(x / reach, 1 / _ACTIVATION_STEPS, 64, self._packed)
        return torch.addcmul(self._bias, product, reach)


def quantise(module: nn.Module) -> None:
    """Replace every linear layer below `module`, in place."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            quantise(child)
