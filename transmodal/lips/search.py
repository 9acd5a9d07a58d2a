"""Joint decoding by attention, CTC and a language model, of one system or the mean of several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from transmodal.lips.decoders import LanguageModel
from transmodal.lips.settings import SearchSettings
from transmodal.nn.beam_search import Hypothesis, Stepper, beam_search
from transmodal.nn.ctc_search import PrefixScorer
from transmodal.nn.sequences import first_frames
from transmodal.tokens import BLANK, UNKNOWN

_CANDIDATES_PER_BEAM = 1.5


class Decoder(Protocol):
    end: int

    def stepper(self, batch: int, beam: int, states: Tensor, valid: Tensor) -> Stepper: ...


@dataclass(frozen=True)
class Evidence:
    """What one system makes of a batch of clips."""

    decoder: Decoder
    states: Sequence[Tensor]  # [time, width] for each clip.
    ctc: Sequence[Tensor]  # Log probabilities [time, tokens] for each clip.
    language_model: LanguageModel | None = None


def _padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    batch = pad_sequence(list(rows), batch_first=True)
    lengths = torch.tensor([len(row) for row in rows], device=batch.device)
    return batch, first_frames(lengths, batch.shape[1])


class _Joint:
    def __init__(self, beam: int, end: int) -> None:
        self.writers: list[tuple[float, Stepper]] = []
        self.prefixes: list[tuple[float, Stepper]] = []
        self._candidates, self._end = int(_CANDIDATES_PER_BEAM * beam), end

    def step(self, tokens: Tensor) -> Tensor:
        scores: Any = sum(weight * each.step(tokens) for weight, each in self.writers)
        if self.prefixes and self.writers and self._candidates <= self._end:
            # As in ESPnet, CTC chooses only among the writers' favourites, and the end.
            ending = scores[:, :, self._end].clone()
            best, places = scores.topk(self._candidates)
            scores = torch.full_like(scores, -math.inf).scatter(2, places, best)
            scores[:, :, self._end] = ending
        scores += sum(weight * each.step(tokens) for weight, each in self.prefixes)
        assert isinstance(scores, Tensor)
        scores[:, :, [BLANK, UNKNOWN]] = -math.inf
        return scores

    def follow(self, parents: Tensor) -> None:
        for _, each in self.writers + self.prefixes:
            each.follow(parents)

    def keep(self, sentences: Tensor) -> None:
        for _, each in self.writers + self.prefixes:
            each.keep(sentences)


@torch.inference_mode()
def joint_search(systems: Sequence[Evidence], settings: SearchSettings) -> list[Hypothesis]:
    """The best sentence for each clip, by (1-w) attention + w CTC + the weighted language model."""
    first, beam, share = systems[0], settings.beam, 1 / len(systems)
    batch, end = len(first.states), first.decoder.end
    joint = _Joint(beam, end)
    for system in systems:
        if settings.ctc_weight < 1:
            stepper = system.decoder.stepper(batch, beam, *_padded(system.states))
            joint.writers.append((share * (1 - settings.ctc_weight), stepper))
        if settings.ctc_weight:
            stepper = PrefixScorer(*_padded(system.ctc), beam, end)
            joint.prefixes.append((share * settings.ctc_weight, stepper))
        if settings.lm_weight and system.language_model:
            stepper = system.language_model.stepper(batch, beam)
            joint.writers.append((share * settings.lm_weight, stepper))
    start = torch.full((batch,), end, device=first.states[0].device)
    return _best(joint, start, [len(each) for each in first.ctc], beam)


@torch.inference_mode()
def likeliest_sentence(model: LanguageModel, beam: int, longest: int) -> Hypothesis:
    """What the language model says with nothing to look at."""
    joint = _Joint(beam, model.end)
    joint.writers.append((1.0, model.stepper(1, beam)))
    return _best(joint, torch.tensor([model.end], device=device_of(model)), [longest], beam)[0]


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters()).device


def _best(joint: _Joint, start: Tensor, limits: Sequence[int], beam: int) -> list[Hypothesis]:
    found = beam_search(joint, start, int(start[0]), limits, beam, 0, length_penalty=None)
    return [each[0] if each else Hypothesis([], [0.0], -math.inf, True) for each in found]
