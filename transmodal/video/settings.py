"""Sizes of the video networks. The fields are also `fairseq-train`'s options."""

from dataclasses import dataclass, field
from typing import List  # noqa: UP035  # fairseq cannot parse `list[int]`.

from transmodal.config import Settings


@dataclass
class ClipShape(Settings):
    """What the networks make at a time."""

    size: int = 32  # Pixels on each side.
    rate: int = 8  # Frames a second.
    frames: int = 8
    overlap: int = 2  # Frames that a chunk takes over from the one before.

    def check(self) -> None:
        self.require_positive("size", "rate", "overlap")
        if not self.overlap < self.frames <= 32:
            raise ValueError("frames must be above overlap, and 32 at most")


@dataclass
class AutoencoderShape(Settings):
    channels: List[int] = field(default_factory=lambda: [16, 32, 32])  # noqa: UP006
    latent_channels: int = 4


@dataclass
class EncoderShape(Settings):
    graph_convolution: str = "triplet"  # Or rgcn.
    graph_width: int = 64
    graph_hidden: int = 128
    graph_layers: int = 2

    def check(self) -> None:
        if self.graph_convolution not in ("triplet", "rgcn"):
            raise ValueError("graph_convolution must be triplet or rgcn")


@dataclass
class SgClipShape(Settings):
    width: int = 64
    heads: int = 4


@dataclass
class PlannerShape(Settings):
    width: int = 128
    layers: int = 4


@dataclass
class UnetShape(Settings):
    inflate: str = ""  # A diffusers image model, whose sizes then replace the next three.
    channels: List[int] = field(default_factory=lambda: [32, 64])  # noqa: UP006
    blocks: int = 1
    heads: int = 2
    layout_channels: int = 16  # 0 leaves cross-attention as the only conditioning.
    freeze_encoder: bool = False


@dataclass
class Sampling(Settings):
    steps: int = 4
    guidance: float = 1  # 1 is none.
    plans: int = 1  # Layouts drawn for each chunk; the one that overlaps least is kept.

    def check(self) -> None:
        self.require_positive("plans")
        if not 1 <= self.steps <= 500:
            raise ValueError("steps must be from 1 to 500")
