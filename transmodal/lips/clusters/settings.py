"""Sizes and settings of the cluster system. Reading them imports no PyTorch."""

from dataclasses import dataclass

from transmodal.config import Settings
from transmodal.lips.settings import FrontShape, TransformerShape

POSITION_GROUPS = 16


@dataclass
class AvHubertShape(FrontShape, TransformerShape):
    layers: int = 12
    position_kernel: int = 128
    post_norm: bool = False
    final_width: int = 256  # Of the space in which frames are compared with clusters.

    def check(self) -> None:
        FrontShape.check(self)
        TransformerShape.check(self)
        self.require_positive("layers", "position_kernel", "final_width")
        if self.width % POSITION_GROUPS:
            raise ValueError(f"width must be a multiple of {POSITION_GROUPS}")


@dataclass
class EncoderSettings(Settings):
    kind: str
    model: str
    layer: int  # The one clustered, counting from 1; 0 for the clusters that AV-HuBERT predicts.


@dataclass
class LstmShape(Settings):
    units: int = 500
    layers: int = 2
    dropout: float = 0.1
    ctc_share: float = 0.3  # Of the loss.
    smoothing: float = 0.1

    def check(self) -> None:
        self.require_positive("units", "layers", "ctc_share")
        self.require_fraction("dropout", "ctc_share", "smoothing")
        if self.units % 2:
            raise ValueError("units must be even")
