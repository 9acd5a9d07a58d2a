"""The one beam search. It keeps and ends the same hypotheses as fairseq's generator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor


class Stepper(Protocol):
    """A decoder in the middle of a batch of sentences."""

    def step(self, tokens: Tensor) -> Tensor:
        """Log probabilities [batch, beam, vocabulary] of what follows `tokens` [batch, beam]."""

    def follow(self, parents: Tensor) -> None:
        """Let each beam continue the one that `parents` [batch, beam] names."""

    def keep(self, sentences: Tensor) -> None:
        """Forget all other sentences of the batch."""


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]  # Without the start and end tokens.
    token_scores: list[float]  # Log probabilities, the end token's last.
    score: float
    cut_short: bool  # It reached its length limit instead of ending.


def _best_score(hypotheses: Sequence[Hypothesis]) -> float:
    return max((hypothesis.score for hypothesis in hypotheses), default=-math.inf)


def beam_search(
    stepper: Stepper,
    start: Tensor,
    end: int,
    max_lengths: Sequence[int],
    beam: int,
    min_length: int = 1,
    length_penalty: float | None = 1.0,
) -> list[list[Hypothesis]]:
    """Decode from the tokens `start` [batch]; return each sentence's hypotheses, best first.

    With no `length_penalty` scores only fall, so a sentence goes on just as long as a running
    hypothesis can still beat its best finished one.
    """
    room = math.inf if length_penalty is None else beam
    device = start.device
    finished: list[list[Hypothesis]] = [[] for _ in max_lengths]
    active = list(range(len(max_lengths)))
    tokens = start[:, None, None].expand(-1, beam, 1)
    totals = torch.zeros(tokens.shape, device=device)  # The running score after each token.
    totals[:, 1:] = -math.inf  # All beams start alike, so only one may grow.
    for length in range(max(max_lengths) + 1):
        scores = stepper.step(tokens[:, :, -1]) + totals[:, :, -1:]
        if length < min_length:
            scores[:, :, end] = -math.inf
        for row, sentence in enumerate(active):
            if length == max_lengths[sentence]:
                scores[row, :, :end] = scores[row, :, end + 1 :] = -math.inf
        best, places = scores.flatten(1).topk(2 * beam)  # At most half of them can be `end`.
        parents, choices = places // scores.shape[2], places % scores.shape[2]
        ends = choices == end
        for row, rank in (ends & best.isfinite())[:, :beam].nonzero().tolist():
            sentence, parent = active[row], parents[row, rank]
            if len(finished[sentence]) < room:
                path = torch.cat([totals[row, parent], best[row, rank, None]])
                score = float(path[-1]) / (length + 1) ** (length_penalty or 0)
                cut_short = length == max_lengths[sentence]
                written = tokens[row, parent, 1:].tolist()
                finished[sentence].append(
                    Hypothesis(written, path.diff().tolist(), score, cut_short)
                )
        best, ranks = best.masked_fill(ends, -math.inf).topk(beam)
        parents, choices = parents.gather(1, ranks), choices.gather(1, ranks)
        history = parents[:, :, None].expand_as(tokens)
        tokens = torch.cat([tokens.gather(1, history), choices[:, :, None]], dim=2)
        totals = torch.cat([totals.gather(1, history), best[:, :, None]], dim=2)
        stepper.follow(parents)
        rows = [
            row
            for row, sentence in enumerate(active)
            if len(finished[sentence]) < room and length < max_lengths[sentence]
        ]
        if length_penalty is None:
            leading = best[:, 0].tolist()
            rows = [row for row in rows if leading[row] > _best_score(finished[active[row]])]
        if not rows:
            break
        if len(rows) < len(active):
            kept = torch.tensor(rows, device=device)
            active, tokens, totals = [active[row] for row in rows], tokens[kept], totals[kept]
            stepper.keep(kept)
    return [sorted(found, key=lambda hypothesis: -hypothesis.score) for found in finished]
