"""Padded batches of frames and tokens."""

import torch
from torch import Tensor
from torch.nn import functional

IGNORED = -100  # Pads targets.


def first_frames(lengths: Tensor, most: int) -> Tensor:
    return torch.arange(most, device=lengths.device) < lengths[:, None]


def teacher_forcing(targets: Tensor, end: int) -> tuple[Tensor, Tensor]:
    """A decoder's inputs and expected outputs, from targets that are padded with IGNORED."""
    previous = functional.pad(targets.masked_fill(targets == IGNORED, end), (1, 0), value=end)
    lengths = (targets != IGNORED).sum(dim=1, keepdim=True)
    return previous, functional.pad(targets, (0, 1), value=IGNORED).scatter(1, lengths, end)


def token_loss(logits: Tensor, expected: Tensor, smoothing: float = 0.0) -> Tensor:
    return functional.cross_entropy(
        logits.flatten(0, 1).float(), expected.flatten(), label_smoothing=smoothing
    )
