"""What the vocoders that generate samples share: they train on a crop of each utterance."""

from typing import NamedTuple

import torch
from torch import Tensor

from transmodal.pauses import FRAME
from transmodal.speech.vocoder import Vocoder


class Generated(NamedTuple):
    fake: Tensor  # Samples [batch, time].
    real: Tensor
    duration_loss: Tensor


class WaveformVocoder(Vocoder):
    fairseq_criterion = "gan_vocoder_loss"
    segment_frames: int

    def condition(self, units: Tensor, durations: Tensor, voices: Tensor) -> tuple[Tensor, Tensor]:
        """Frames [batch, frames, width], and the mean loss of the predicted durations."""
        raise NotImplementedError

    def generate(self, frames: Tensor) -> Tensor:
        """Samples [batch, frames * 320]."""
        raise NotImplementedError

    def forward(
        self, units: Tensor, durations: Tensor, voices: Tensor, waveforms: Tensor
    ) -> Generated:
        """Padding has duration 0. Crops are as long as the shortest utterance allows."""
        frames, duration_loss = self.condition(units, durations, voices)
        lengths = durations.sum(dim=1, keepdim=True)
        size = min(self.segment_frames, int(lengths.min()))
        place = torch.rand(lengths.shape, device=units.device) if self.training else 0.5
        chosen = ((lengths - size + 1) * place).long() + torch.arange(size, device=units.device)
        rows = torch.arange(len(units), device=units.device)[:, None]
        real = waveforms.view(len(units), -1, FRAME)[rows, chosen].flatten(1)
        return Generated(self.generate(frames[rows, chosen]), real, duration_loss)
