"""Settings of the speech networks, apart from them so that reading a config imports no PyTorch."""

import math
from dataclasses import dataclass, field
from typing import List  # noqa: UP035

from transmodal.config import Settings
from transmodal.pauses import FRAME

_Integers = List[int]  # noqa: UP006 - fairseq's parser knows lists by this spelling alone.


@dataclass
class TranslatorShape(Settings):
    width: int = 128
    heads: int = 4
    hidden: int = 256
    encoder_layers: int = 2
    decoder_layers: int = 2
    dropout: float = 0.0
    # Convolutions read neighbouring units together and halve the source, which speeds learning
    # from little data. Without them this is the plain Transformer of the papers.
    convolutional_front: bool = False
    # Imported models may have these.
    post_norm: bool = False
    gelu: bool = False
    source: str = "units"  # Or speech: filterbanks, or the unit encoder's features.
    source_width: int = 0  # Of those frames; the recipe fills it in.
    conformer: bool = False
    decoder: str = "autoregressive"  # Or cmlm, or ctc.
    null_share: float = 0.15  # cmlm: training examples that lose their source, to allow guidance.
    slots: int = 4  # ctc: the most tokens that one encoder state can give.
    glancing: float = 1.0  # ctc: the most states shown their answer, as a share of the wrong ones.

    @property
    def halves_source(self) -> bool:
        return self.convolutional_front or self.source != "units"

    def check(self) -> None:
        self.require_positive("width", "heads", "hidden", "encoder_layers", "decoder_layers")
        self.require_fraction("dropout")
        self.require_positive("slots")
        self.require_fraction("null_share")
        if self.source not in ("units", "filterbanks", "features"):
            raise ValueError("source must be units, filterbanks or features")
        if self.decoder not in ("autoregressive", "cmlm", "ctc"):
            raise ValueError("decoder must be autoregressive, cmlm or ctc")
        if self.width % (2 * self.heads) or self.width < 4:
            raise ValueError("width must be a multiple of twice the heads, and at least 4")


@dataclass
class DecodingSettings(Settings):
    """Of the decoder `cmlm`."""

    iterations: int = 10
    guidance: float = 0.0

    def check(self) -> None:
        self.require_positive("iterations")


@dataclass
class FrameShape(Settings):
    width: int = 128
    unit_layers: int = 3
    frame_layers: int = 3
    dropout: float = 0.0
    # The codebook's centroids stand for the units, where each is too rare to learn its own vector.
    fixed_embeddings: bool = False

    def check(self) -> None:
        self.require_positive("width")
        self.require_fraction("dropout")


@dataclass
class SourceFilterShape(FrameShape):
    # The share of training examples that take the pitch and mean spectrum of another's voice.
    # Otherwise a voice that speaks one language in training is unclear in any other.
    borrowed_voices: float = 0.0

    def check(self) -> None:
        super().check()
        self.require_fraction("borrowed_voices")


@dataclass
class IstftShape(FrameShape):
    """The defaults give it as many weights as the published HiFi-GAN."""

    width: int = 512
    unit_layers: int = 2
    frame_layers: int = 6
    segment_frames: int = 50  # Of 20 ms, generated from each utterance in training.

    def check(self) -> None:
        super().check()
        _require_segment(self.segment_frames)


@dataclass
class HifiGanShape(Settings):
    """The defaults are the published sizes."""

    width: int = 128
    channels: int = 512
    rates: _Integers = field(default_factory=lambda: [5, 4, 4, 2, 2])
    upsample_kernels: _Integers = field(default_factory=lambda: [11, 8, 8, 4, 4])
    kernels: _Integers = field(default_factory=lambda: [3, 7, 11])
    dilations: _Integers = field(default_factory=lambda: [1, 3, 5])
    duration_width: int = 128
    duration_kernel: int = 3
    fixed_speaker: bool = False  # One learned vector stands where the d-vector would.
    segment_frames: int = 28

    def check(self) -> None:
        self.require_positive("width", "duration_width")
        _require_segment(self.segment_frames)
        if math.prod(self.rates) != FRAME or self.channels < 2 ** len(self.rates):
            raise ValueError(f"rates must multiply to {FRAME}, and each halves the channels")
        overlaps = [k - rate for k, rate in zip(self.upsample_kernels, self.rates, strict=False)]
        if len(self.upsample_kernels) != len(self.rates) or any(o < 0 or o % 2 for o in overlaps):
            raise ValueError("each rate needs an upsample kernel longer by an even number")
        odd = all(kernel > 0 and kernel % 2 for kernel in (*self.kernels, self.duration_kernel))
        if not (odd and self.kernels and min(self.dilations, default=0) > 0):
            raise ValueError("kernels must be odd, and dilations above 0")


def _require_segment(frames: int) -> None:
    if frames < 4:
        raise ValueError("segment_frames must be 4 or more")


@dataclass
class AdversarySettings(Settings):
    discriminator_width: int = 1024
    mel_only_updates: int = 0  # Before the discriminators join in.

    def check(self) -> None:
        if self.discriminator_width not in (32, 64, 128, 256, 512, 1024):
            raise ValueError("discriminator_width must be a power of two from 32 to 1024")


@dataclass
class CorruptionSettings(Settings):
    source_mask: float = 0.15  # Share of source units hidden, in spans.
    history_mask: float = 0.25  # The same for the decoder's input.
    mask_span: int = 3
    unit_swap: float = 0.15  # Share of units replaced by a neighbour in the codebook.

    def check(self) -> None:
        self.require_positive("mask_span")
        self.require_fraction("source_mask", "history_mask", "unit_swap")
