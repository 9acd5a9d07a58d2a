"""The components that write: the speech recogniser and the image captioner."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from transmodal.chain.settings import ChainShape
from transmodal.chain.vision import Vision
from transmodal.nn.beam_search import Stepper, beam_search
from transmodal.nn.lstm import AttentionalWriter, BothWays
from transmodal.nn.sequences import IGNORED, first_frames, teacher_forcing
from transmodal.tokens import BLANK, UNKNOWN, Tokens

_SMOOTHING = 0.05
_LONGEST_CAPTION = 40
_END_MARGIN, _UNLIKELY = 2.0, -1e4


class _Choosing:
    """Bars the tokens that spell nothing. With a temperature, it draws one by chance."""

    def __init__(self, stepper: Stepper, temperature: float) -> None:
        self._stepper, self._temperature = stepper, temperature
        self.follow, self.keep = stepper.follow, stepper.keep

    def step(self, tokens: Tensor) -> Tensor:
        scores = self._stepper.step(tokens)
        scores[:, :, [BLANK, UNKNOWN]] = -math.inf
        # Label smoothing leaves an end likely enough anywhere to fill the beam with cut sentences.
        end = scores[:, :, -1]
        end.masked_fill_(end < scores.amax(dim=2) - _END_MARGIN, _UNLIKELY)
        if self._temperature:
            is_drawn = functional.gumbel_softmax(scores / self._temperature, hard=True).bool()
            scores = scores + _UNLIKELY * ~is_drawn
        return scores


class Writer(AttentionalWriter):
    separator: str  # Between tokens.

    def __init__(self, units: int, dropout: float, tokens: Tokens) -> None:
        super().__init__(units, 1, dropout, len(tokens))
        self.tokens = tokens

    def encode(self, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """States, and which of them are valid."""
        raise NotImplementedError

    def longest(self, valid: Tensor) -> list[int]:
        raise NotImplementedError

    def errors(self, inputs: Sequence[Tensor], texts: Sequence[str]) -> Tensor:
        states, valid = self.encode(inputs)
        rows = [
            torch.tensor(self.tokens.ids(text.split() if self.separator else text))
            for text in texts
        ]
        previous, expected = teacher_forcing(
            pad_sequence(rows, True, IGNORED).to(states.device), self.end
        )
        logits = self.forced(previous, states, valid)[0].mT
        each = functional.cross_entropy(
            logits, expected, reduction="none", label_smoothing=_SMOOTHING
        )
        return each.sum(dim=1) / (expected != IGNORED).sum(dim=1)

    def give(
        self, inputs: Sequence[Tensor], beam: int = 1, temperature: float = 0
    ) -> tuple[list[Any], list[float]]:
        """Texts, and their mean log probabilities; minus infinity for one that did not end."""
        states, valid = self.encode(inputs)
        stepper: Any = _Choosing(self.stepper(len(states), beam, states, valid), temperature)
        start = torch.full((len(states),), self.end, device=states.device)
        best = [
            each[0] for each in beam_search(stepper, start, self.end, self.longest(valid), beam)
        ]
        texts = [
            " ".join(self.separator.join(map(self.tokens.spelling, each.tokens)).split())
            for each in best
        ]
        return texts, [
            -math.inf if each.cut_short or not text else each.score
            for each, text in zip(best, texts, strict=True)
        ]


class Recogniser(Writer):
    """Listen, attend and spell."""

    separator = ""

    def __init__(self, shape: ChainShape, tokens: Tokens) -> None:
        super().__init__(units := shape.asr_units, shape.dropout, tokens)
        self.front = nn.Conv1d(shape.bands, units, 5, 2, 2)
        self.encoder = nn.ModuleList(BothWays(units) for _ in range(shape.asr_layers))
        self.norm = nn.LayerNorm(units)

    def encode(self, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        frames = pad_sequence(list(inputs), batch_first=True).to(self.norm.weight)
        lengths = torch.tensor([(len(each) + 1) // 2 for each in inputs], device=frames.device)
        x = self.front(frames.mT).mT.relu()
        for layer in self.encoder:
            x = x + layer(self.dropout(x), lengths)
        return self.norm(x), first_frames(lengths, x.shape[1])

    def longest(self, valid: Tensor) -> list[int]:
        return (valid.sum(dim=1) + 5).tolist()


class Captioner(Writer):
    separator = " "

    def __init__(self, shape: ChainShape, tokens: Tokens, vision: Vision) -> None:
        super().__init__(shape.text_units, shape.dropout, tokens)
        self.vision = vision

    def encode(self, inputs: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        states = self.vision(inputs)
        return states, torch.ones_like(states[:, :, 0], dtype=torch.bool)

    def longest(self, valid: Tensor) -> list[int]:
        return [_LONGEST_CAPTION] * len(valid)
