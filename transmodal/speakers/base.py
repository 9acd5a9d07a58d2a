"""What every speaker encoder offers."""

from pathlib import Path

import torch
from torch import Tensor, nn

from transmodal.media import SAMPLE_RATE, Waveform

HEARD_SAMPLES = 30 * SAMPLE_RATE


class SpeakerEncoder(nn.Module):
    """Registered in `transmodal.speakers` and built as `cls(model)`. `forward` takes samples."""

    width: int

    def __init__(self, model: str = "") -> None:
        super().__init__()

    @torch.inference_mode()
    def embed(self, samples: Waveform) -> Tensor:
        """The vector, on the CPU, of the first 30 s."""
        device = next((each.device for each in self.parameters()), None)
        vector: Tensor = self(torch.as_tensor(samples[:HEARD_SAMPLES], device=device))
        return vector.cpu()

    def save(self, folder: Path) -> None:
        """Write what `cls(str(folder))` needs to give the same vectors."""


class NoSpeaker(SpeakerEncoder):
    """For a vocoder that has one voice."""

    width = 0

    def forward(self, samples: Tensor) -> Tensor:
        return samples.new_zeros(0)
