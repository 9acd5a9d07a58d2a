"""The chain's sizes, which are also `fairseq-train`'s options, and its loops."""

from dataclasses import dataclass, field
from typing import List  # noqa: UP035  # fairseq cannot parse `list[int]`.

from transmodal.config import Settings

# What each component takes and gives.
COMPONENTS = {
    "asr": ("speech", "text"),
    "tts": ("text", "speech"),
    "captioner": ("image", "text"),
    "retriever": ("text", "image"),
}
ALL_THREE = ("speech", "text", "image")
PARTITIONS = {
    "paired": ALL_THREE,
    "all_paired": ALL_THREE,
    "unpaired_speech": ("speech",),
    "unpaired_text": ("text",),
    "unpaired_image": ("image",),
    "speech_only": ("speech",),
    "text_only": ("text",),
    "image_only": ("image",),
    "valid": ALL_THREE,
    "test": ALL_THREE,
}


@dataclass
class ChainShape(Settings):
    bands: int = 40
    asr_units: int = 128
    asr_layers: int = 1
    tts_units: int = 128
    tts_layers: int = 1
    tts_reduction: int = 4  # Frames for each step of the decoder.
    text_units: int = 64  # Of the captioner and the retriever.
    resnet: str = ""  # A pretrained ResNet, whose sizes then replace the next key.
    resnet_channels: List[int] = field(default_factory=lambda: [16, 32])  # noqa: UP006
    dropout: float = 0.1

    def check(self) -> None:
        self.require_positive(
            "bands",
            "asr_units",
            "asr_layers",
            "tts_units",
            "tts_layers",
            "tts_reduction",
            "text_units",
        )
        self.require_fraction("dropout")
        if self.asr_units % 2 or self.tts_units % 4 or self.text_units % 4:
            raise ValueError("units must be multiples of 4")


@dataclass
class Loop(Settings):
    """`data` goes along `path`. The last component learns to give back what an earlier one took."""

    data: str
    path: list[str]
    weight: float = 1
    size: int = 8  # Examples drawn for each update.
    keep: float = 1  # The share that is most confident.

    def check(self) -> None:
        self.require_positive("size", "keep")
        if self.data not in PARTITIONS or self.data in ("valid", "test"):
            raise ValueError(f"data must be one of {', '.join(list(PARTITIONS)[:-2])}")
        if not self.path or not set(self.path) <= set(COMPONENTS):
            raise ValueError(f"path must be made of {', '.join(COMPONENTS)}")
        takes, gives = zip(*(COMPONENTS[each] for each in self.path), strict=True)
        had = PARTITIONS[self.data]
        if takes[0] not in had or takes[1:] != gives[:-1] or gives[-1] not in (*had, *takes):
            raise ValueError(f"{' -> '.join(self.path)} makes no loop from {self.data}")
