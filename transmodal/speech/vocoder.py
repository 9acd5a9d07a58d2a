"""What every vocoder offers, and the front that they share: units, speaker and durations."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from transmodal.media import Waveform
from transmodal.nn.convolution import ConvolutionStack
from transmodal.nn.packed import pack, reduce_precision
from transmodal.speech.settings import FrameShape
from transmodal.units.projection import as_embeddings
from transmodal.units.sequences import Integers, UnitKind

LONGEST_UNIT_FRAMES = 100


class Vocoder(nn.Module):
    """Registered in `transmodal.vocoders` and built as `cls(cls.Shape(...), kind, voice_width)`."""

    Shape: ClassVar[type[Any]]
    fairseq_arch: ClassVar[str]
    fairseq_criterion: ClassVar[str]

    def start_from_codebook(self, centroids: Tensor) -> None:
        """Called before a new training, for a vocoder that can use what its units sound like."""

    def for_inference(self, bfloat16: bool = False) -> Vocoder:
        """Called once the weights are final, to lay them out for speed."""
        pack(self)
        if bfloat16:
            reduce_precision(self)
        return self.eval()

    def speak(self, sequences: Sequence[Integers], voice: Tensor) -> list[Waveform]:
        """Say each sequence of units in the voice of the speaker vector `voice`."""
        raise NotImplementedError


def frame_owners(durations: Tensor) -> Tensor:
    """For each frame [batch, frames], the place of the unit that it belongs to."""
    ends = durations.cumsum(dim=1)
    times = torch.arange(int(ends.max()), device=ends.device).repeat(len(ends), 1)
    return torch.searchsorted(ends, times, right=True).clamp(max=ends.shape[1] - 1)


def duration_loss(expected: Tensor, durations: Tensor) -> Tensor:
    is_unit = durations > 0
    return functional.poisson_nll_loss(
        expected[is_unit].float(), durations[is_unit].float(), log_input=False, full=True
    )


class UnitFront(nn.Module):
    """Joins the speaker vector to every unit, and spreads the units over 20 ms frames."""

    def __init__(self, shape: FrameShape, kind: UnitKind, voice_width: int) -> None:
        super().__init__()
        width = shape.width
        self.embedding = nn.Embedding(kind.count, width).requires_grad_(not shape.fixed_embeddings)
        self.joined = nn.Linear(width + voice_width, width)
        self.context = ConvolutionStack(width, shape.unit_layers, 5, shape.dropout)
        self.timing = nn.Linear(2, width)
        # Uncollapsed units carry their own timing; predicting it again would stretch the speech.
        self.duration_context = ConvolutionStack(width, 1, kernel=3) if kind.collapsed else None
        self.duration = nn.Linear(width, 1) if kind.collapsed else None

    def start_from_codebook(self, centroids: Tensor) -> None:
        weight = self.embedding.weight
        if not weight.requires_grad:
            weight.copy_(as_embeddings(centroids, weight.shape[1]))

    def forward(self, units: Tensor, valid: Tensor, voices: Tensor) -> tuple[Tensor, Tensor]:
        """States [batch, units, width], and the expected frames of each unit."""
        voices = voices[:, None].expand(-1, units.shape[1], -1)
        states = self.context(self.joined(torch.cat([self.embedding(units), voices], dim=2)), valid)
        if self.duration is None or self.duration_context is None:
            return states, valid.to(states.dtype)
        return states, self.duration(self.duration_context(states, valid))[:, :, 0].exp() * valid

    def spread(self, states: Tensor, durations: Tensor) -> tuple[Tensor, Tensor]:
        """Frames [batch, frames, width] that know their place in a unit, and which are valid."""
        ends, owner = durations.cumsum(dim=1), frame_owners(durations)
        times = torch.arange(owner.shape[1], device=states.device)
        length = durations.gather(1, owner).clamp(min=1)
        place = ((ends.gather(1, owner) - times - 0.5) / length).clamp(min=0) * 2 - 1
        frames = states.gather(1, owner[:, :, None].expand(-1, -1, states.shape[2]))
        timing = torch.stack([place, length.log()], dim=2).to(states.dtype)
        return frames + self.timing(timing), times < ends[:, -1:]

    def infer(self, sequences: Sequence[Integers], voice: Tensor) -> tuple[Tensor, Tensor]:
        """`spread`, with predicted durations."""
        device = self.embedding.weight.device
        rows = [torch.as_tensor(units, dtype=torch.long, device=device) for units in sequences]
        units = pad_sequence(rows, batch_first=True, padding_value=-1)
        valid = units >= 0
        states, expected = self(units.clamp(min=0), valid, voice.to(device).expand(len(rows), -1))
        # Rounding the running total keeps the pace, where rounding each unit would drift.
        ends = ((expected.clamp(1, LONGEST_UNIT_FRAMES) * valid).cumsum(dim=1) + 0.5).long()
        return self.spread(states, ends.diff(dim=1, prepend=torch.zeros_like(ends[:, :1])))
