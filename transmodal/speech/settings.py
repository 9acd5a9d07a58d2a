"""Settings of the speech networks, apart from them so that reading a config imports no PyTorch."""

from dataclasses import dataclass

from transmodal.config import Settings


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

    def check(self) -> None:
        self.require_positive("width", "heads", "hidden", "encoder_layers", "decoder_layers")
        self.require_fraction("dropout")
        if self.width % (2 * self.heads) or self.width < 4:
            raise ValueError("width must be a multiple of twice the heads, and at least 4")


@dataclass
class SourceFilterShape(Settings):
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
class CorruptionSettings(Settings):
    source_mask: float = 0.15  # Share of source units hidden, in spans.
    history_mask: float = 0.25  # The same for the decoder's input.
    mask_span: int = 3
    unit_swap: float = 0.15  # Share of units replaced by a neighbour in the codebook.

    def check(self) -> None:
        self.require_positive("mask_span")
        self.require_fraction("source_mask", "history_mask", "unit_swap")
