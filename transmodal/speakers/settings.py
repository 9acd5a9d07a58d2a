"""Sizes of the speaker encoder, apart from it so that reading a config imports no PyTorch."""

from dataclasses import dataclass

from transmodal.config import Settings


@dataclass
class EcapaShape(Settings):
    """The defaults are those of SpeechBrain's VoxCeleb model."""

    bands: int = 80
    channels: int = 1024
    attention_channels: int = 128
    vector_width: int = 192
    # Without it each recording's mean spectrum is removed, which hides the microphone, and with it
    # part of the timbre that a vocoder should copy.
    keep_timbre: bool = False

    def check(self) -> None:
        self.require_positive("bands", "channels", "attention_channels", "vector_width")
        if self.channels % 8:
            raise ValueError("channels must be a multiple of 8")
