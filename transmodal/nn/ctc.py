"""What CTC outputs can be trained on besides their likelihood."""

import torch
from torch import Tensor
from torch.nn import functional

_LEAST_LOG_BLANK = -30.0  # Keeps sums of them exact enough to subtract.


def bigram_f1(scores: Tensor, valid: Tensor, targets: Tensor, is_target: Tensor) -> Tensor:
    """How well each row's expected bigrams match its target's, in any order (Shao and Feng, 2022).

    `scores` are log probabilities [batch, slots, tokens], and token 0 is the blank.
    """
    chances = scores.exp() * valid[:, :, None]
    blanks = (scores[:, :, 0].clamp(min=_LEAST_LOG_BLANK) * valid).cumsum(dim=1)
    # The chance that only blanks lie between an earlier slot (row) and a later one (column).
    gaps = functional.pad(blanks, (1, 0))[:, None, :-1] - blanks[:, :, None]
    only_blanks = gaps.clamp(max=0).exp().triu(1)
    wanted = chances.gather(2, targets[:, None].expand(-1, scores.shape[1], -1))
    firsts, seconds = wanted[:, :, :-1], wanted[:, :, 1:]
    # Equal tokens in neighbouring slots merge into one.
    merged = (firsts[:, :-1] * seconds[:, 1:]).sum(dim=1) * (targets[:, :-1] == targets[:, 1:])
    expected = ((only_blanks.mT @ firsts) * seconds).sum(dim=1) - merged
    bigrams = targets[:, :-1] * scores.shape[2] + targets[:, 1:]
    alike = (bigrams[:, :, None] == bigrams[:, None]) & is_target[:, None, 1:]
    counts = alike.sum(dim=2).clamp(min=1)
    matches = (torch.minimum(expected, counts) / counts * is_target[:, 1:]).sum(dim=1)
    tokens = chances[:, :, 1:]
    written = (tokens * (1 - functional.pad(tokens[:, :-1], (0, 0, 1, 0)))).sum(dim=(1, 2))
    return 2 * matches / (written + is_target.sum(dim=1) - 2).clamp(min=1)
