"""What a config says about units. Apart from their use, so that reading it imports no PyTorch."""

from dataclasses import dataclass

from transmodal.config import Settings


@dataclass
class FeatureSettings(Settings):
    encoder: str
    layer: int
    smoothing: int  # Frames on either side to average with; it makes unit sequences shorter.
    collapse: bool


@dataclass
class CodebookSettings(Settings):
    model: str
    features: FeatureSettings
    invariant_dimensions: int  # Of a projection that ignores voice and channel; 0 for none.
    size: int
    max_frames: int

    def check(self) -> None:
        if not 2 <= self.size <= min(self.max_frames, 30_000):
            raise ValueError("size must be at least 2, and at most max_frames and 30000")
