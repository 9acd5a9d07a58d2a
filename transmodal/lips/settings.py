"""Sizes and settings of lip reading. Reading them imports no PyTorch."""

from dataclasses import dataclass

from transmodal.config import Settings

CROP = 96  # The side of a stored mouth crop.


@dataclass
class FrontShape(Settings):
    crop: int = 88  # The central square that is read.
    shrink: int = 1  # Pixels averaged along each side.
    stem_kernel: int = 7
    channels: int = 64  # Of the ResNet's first stage; each later one doubles them.
    stages: int = 4
    blocks: int = 2

    def check(self) -> None:
        self.require_positive("crop", "shrink", "channels", "stages", "blocks")
        if self.crop > CROP or self.shrink > self.crop or self.stem_kernel % 2 == 0:
            raise ValueError(f"crop must be from shrink to {CROP}, and stem_kernel odd")


@dataclass
class TransformerShape(Settings):
    width: int = 768
    heads: int = 12
    hidden: int = 3072
    dropout: float = 0.1

    def check(self) -> None:
        self.require_positive("width", "heads", "hidden")
        self.require_fraction("dropout")
        if self.width % (2 * self.heads):
            raise ValueError("width must be an even multiple of heads")


@dataclass
class ReaderShape(FrontShape, TransformerShape):
    encoder_layers: int = 12
    kernel: int = 31
    decoder_layers: int = 6
    phoneme_layers: int = 0  # Of the phoneme decoder; 0 for no phoneme branch.

    def check(self) -> None:
        FrontShape.check(self)
        TransformerShape.check(self)
        self.require_positive("encoder_layers", "decoder_layers")
        if self.kernel % 2 == 0:
            raise ValueError("kernel must be odd")


@dataclass
class LanguageModelShape(TransformerShape):
    embedding: int = 128
    layers: int = 16

    def check(self) -> None:
        super().check()
        self.require_positive("embedding", "layers")


@dataclass
class LossWeights(Settings):
    """a(m phoneme CTC + (1-m) phoneme attention) + b(n character CTC + (1-n) attention)."""

    phoneme_weight: float = 0.3  # a
    character_weight: float = 0.7  # b
    phoneme_ctc: float = 0.1  # m
    character_ctc: float = 0.1  # n
    label_smoothing: float = 0.1

    def check(self) -> None:
        self.require_positive("character_weight")
        self.require_fraction("label_smoothing")
        if max(self.phoneme_ctc, self.character_ctc) > 1:
            raise ValueError("phoneme_ctc and character_ctc must be at most 1")


@dataclass
class Mix(Settings):
    """How many times an epoch holds each source. A fraction takes a fixed part of it."""

    clips: float = 1.0
    valid_clips: float = 0.0
    excerpts: float = 0.0  # Of one to three words.
    speed: float = 0.0  # Each clip at 0.9 and at 1.1 times its speed.
    faces: float = 0.0
    still: float = 0.0  # A silent mouth from each clip, with no text.
    max_frames: int = 0  # Longer examples are left out; 0 for no limit.


@dataclass
class Distortion(Settings):
    """Drawn afresh whenever a training clip is read."""

    jitter: int = 4  # Pixels by which the crop may move.
    flip: float = 0.0
    masked_frames: int = 0  # The longest span that is blanked in each second.
    contrast: float = 0.0  # The spread of its logarithm, and of the brightness.


@dataclass
class SearchSettings(Settings):
    beam: int = 40
    ctc_weight: float = 0.3
    lm_weight: float = 0.3

    def check(self) -> None:
        if not 1 <= self.beam <= 1000 or self.ctc_weight > 1:
            raise ValueError("beam must be from 1 to 1000, and ctc_weight at most 1")
