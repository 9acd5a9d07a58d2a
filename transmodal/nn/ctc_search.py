"""CTC prefix scores, for a beam search."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_PAST_THE_END = -1e4  # A token's log probability in the padding, where blanks are certain.


class PrefixScorer:
    """A `Stepper`: how each next token changes a prefix's CTC score (Watanabe et al., 2017).

    The forward recursion is linear, so a cumulative sum in double precision solves it for all
    frames at once, and one matrix product scores every token. Token 0 is the blank.
    """

    def __init__(self, scores: Tensor, valid: Tensor, beam: int, end: int) -> None:
        """`scores` are log probabilities [batch, time, tokens]."""
        scores = scores.double().masked_fill(~valid[:, :, None], _PAST_THE_END)
        scores[:, :, 0].masked_fill_(~valid, 0)
        self._scores, self._chances, self._end = scores.transpose(1, 2), scores.exp(), end
        self._started = False
        # For 0 to all frames [batch, beam, 1 + time]: having written the prefix, and ending
        # on a blank or on anything.
        self._on_blank = functional.pad(self._scores[:, :1].cumsum(2), (1, 0)).expand(-1, beam, -1)
        self._on_any = self._on_blank
        self._last = torch.full((len(scores), beam, 1), end, device=scores.device)

    def step(self, tokens: Tensor) -> Tensor:
        tokens = tokens[:, :, None]
        own = self._scores.gather(1, tokens.expand(-1, -1, self._scores.shape[2]))
        prefix = self._advance(tokens, own) if self._started else 0.0
        self._started, self._last = True, tokens
        ready = self._on_any[:, :, :-1]
        peak = ready.amax(dim=2, keepdim=True).clamp(min=-1e30)
        extended = ((ready - peak).exp() @ self._chances).log() + peak
        repeated = (self._on_blank[:, :, :-1] + own).logsumexp(dim=2, keepdim=True)
        extended.scatter_(2, tokens, repeated)
        extended[:, :, 0], extended[:, :, self._end] = -math.inf, self._on_any[:, :, -1]
        return (extended - prefix).nan_to_num(-math.inf, -math.inf, -math.inf).float()

    def _advance(self, tokens: Tensor, own: Tensor) -> Tensor:
        """Append `tokens`, and return the longer prefixes' scores."""
        ready = torch.where(tokens == self._last, self._on_blank, self._on_any)[:, :, :-1]
        on_token = _stay_or_enter(ready, own)
        self._on_blank = _stay_or_enter(on_token[:, :, :-1], self._scores[:, :1])
        self._on_any = torch.logaddexp(on_token, self._on_blank)
        return (ready + own).logsumexp(dim=2, keepdim=True)

    def follow(self, parents: Tensor) -> None:
        rows = parents[:, :, None]
        self._on_blank = self._on_blank.gather(1, rows.expand_as(self._on_blank))
        self._on_any = self._on_any.gather(1, rows.expand_as(self._on_any))
        self._last = self._last.gather(1, rows)

    def keep(self, sentences: Tensor) -> None:
        self._scores, self._chances = self._scores[sentences], self._chances[sentences]
        self._on_blank, self._on_any = self._on_blank[sentences], self._on_any[sentences]
        self._last = self._last[sentences]


def _stay_or_enter(entering: Tensor, emitting: Tensor) -> Tensor:
    """Solve r[t+1] = (r[t] + entering[t]) * emitting[t] from r[0] = 0, all in logarithms."""
    emitted = emitting.cumsum(dim=2)
    solved = emitted + (entering - emitted + emitting).logcumsumexp(dim=2)
    return functional.pad(solved, (1, 0), value=-math.inf)
