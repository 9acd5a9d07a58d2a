"""A 3D convolution and a ResNet: one vector for each frame of a mouth."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.lips.settings import FrontShape
from transmodal.nn.packed import has_bfloat16

_STEM_FRAMES = 5
_MEAN, _DEVIATION = 0.421 * 255, 0.165 * 255
Activation = Callable[[int], nn.Module]  # Given the number of channels.


def _swish(channels: int) -> nn.Module:
    return nn.SiLU()


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, activation: Activation) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.relu1, self.relu2 = activation(outputs), activation(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            halving = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(halving, nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.relu1(self.bn1(self.conv1(x)))))
        result: Tensor = self.relu2(change + self.downsample(x))
        return result


class VisualFront(nn.Module):
    def __init__(self, shape: FrontShape, activation: Activation = _swish) -> None:
        super().__init__()
        self.shape, self.width, kernel = shape, shape.channels, shape.stem_kernel
        # The 3D convolution, with its five frames as channels: the same sums, several times faster.
        self.stem = nn.Sequential(
            nn.Conv2d(_STEM_FRAMES, self.width, kernel, 2, kernel // 2, bias=False),
            nn.BatchNorm2d(self.width),
            activation(self.width),
            nn.MaxPool2d(3, 2, 1),
        )
        self.trunk = nn.Sequential()
        for stage in range(shape.stages):
            blocks = nn.Sequential()
            for _ in range(shape.blocks):
                blocks.append(_Residual(self.width, shape.channels << stage, activation))
                self.width = shape.channels << stage
            self.trunk.add_module(f"layer{stage + 1}", blocks)

    def forward(self, mouths: Tensor, valid: Tensor) -> Tensor:
        """From pixels [batch, time, side, side] of 0 to 255, to [batch, time, width]."""
        margin, crop = (mouths.shape[2] - self.shape.crop) // 2, self.shape.crop
        x = mouths[:, :, margin : margin + crop, margin : margin + crop].float()
        x = functional.avg_pool2d(x, self.shape.shrink)
        x = (x - _MEAN) * (valid / _DEVIATION)[:, :, None, None]
        x = functional.pad(x, (0, 0, 0, 0, _STEM_FRAMES // 2, _STEM_FRAMES // 2))
        windows = x.unfold(1, _STEM_FRAMES, 1)[valid].contiguous().permute(0, 3, 1, 2)
        if self.training and has_bfloat16(x.device):
            with torch.autocast("cpu", torch.bfloat16):
                features = self.trunk(self.stem(windows)).float()
        else:
            features = self.trunk(self.stem(windows))
        features = features.mean(dim=(2, 3))
        placed: Tensor = features.new_zeros(*valid.shape, self.width).index_put((valid,), features)
        return placed


def published_front(weights: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The state of a `VisualFront`, from that of auto_avsr, CNVSRC or AV-HuBERT below `prefix`."""
    state = {
        name.removeprefix(prefix).replace("frontend3D", "stem"): weight
        for name, weight in weights.items()
        if name.startswith(prefix)
    }
    return state | {"stem.0.weight": weights[f"{prefix}frontend3D.0.weight"].squeeze(1)}


def front_sizes(state: Mapping[str, Tensor]) -> dict[str, int]:
    """The fields of `FrontShape` that its weights tell."""
    channels, _, kernel, _ = state["stem.0.weight"].shape
    blocks = [name for name in state if name.endswith("conv1.weight")]
    stages = sum(name.endswith(".0.conv1.weight") for name in blocks)
    depth = len(blocks) // max(stages, 1)
    return {"channels": channels, "stem_kernel": kernel, "stages": stages, "blocks": depth}
