"""What a config says about units. Apart from their use, so that reading it imports no PyTorch."""

from dataclasses import dataclass

from transmodal.config import Settings


@dataclass
class FeatureSettings(Settings):
    encoder: str
    layer: int
    subtract_mean: bool  # Of each utterance, which holds much of its voice and channel.
    smoothing: int  # Frames on either side to average with; it makes unit sequences shorter.
    collapse: bool


@dataclass
class CodebookSettings(Settings):
    model: str
    features: FeatureSettings
    size: int
    max_frames: int

    def check(self) -> None:
        if not 2 <= self.size <= min(self.max_frames, 30_000):
            raise ValueError("size must be at least 2, and at most max_frames and 30000")
