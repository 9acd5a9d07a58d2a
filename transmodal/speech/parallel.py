"""Translators that write all units at once: by mask-predict, or in one pass with CTC."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.nn.beam_search import Hypothesis
from transmodal.nn.convolution import Convolution
from transmodal.nn.ctc import bigram_f1
from transmodal.nn.muon import mark_matrices
from transmodal.nn.transformer import Memory, attend_all
from transmodal.speech.network import UnitNetwork, is_present, length_limit
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.vocabulary import BEGIN, END, FIRST_UNIT, PAD, Vocabulary

_LENGTH_STEP = 0.04  # Between the candidates of a length beam.
_BLANK = BEGIN


class Objective(NamedTuple):
    label_smoothing: float = 0.0  # cmlm
    bigrams: bool = False  # ctc: lets it settle on one of the right word orders.


class _ParallelNetwork(UnitNetwork):
    def __init__(self, shape: TranslatorShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        # Neighbours must agree on how a word sounds, which attention alone is slow to learn.
        count = shape.decoder_layers if shape.convolutional_front else 0
        self.neighbours = nn.ModuleList(
            Convolution(shape.width, shape.width, 5) for _ in range(count)
        )
        mark_matrices(self.neighbours)

    def _remember(self, states: Tensor, valid: Tensor) -> list[Memory]:
        return [block.remember(states, valid) for block in self.decoder_blocks()]

    def _decode(self, x: Tensor, valid: Tensor, tags: Tensor, memories: Sequence[Memory]) -> Tensor:
        x = self.placed(x + self.target_embedding(tags)[:, None], 0)
        for layer, (block, memory) in enumerate(zip(self.decoder_blocks(), memories, strict=True)):
            if self.neighbours:
                near = functional.layer_norm(x, x.shape[2:]) * valid[:, :, None]
                x = x + functional.gelu(self.neighbours[layer](near))
            x = block(x, attend_all(valid), memory)
        states: Tensor = self.decoder_norm(x)
        return states

    def _split(self, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The tags, the units, and which of those are not padding."""
        units = target[:, 1:-1].masked_fill(target[:, 1:-1] == END, PAD)
        return target[:, 0], units, units != PAD


class MaskPredictor(_ParallelNetwork):
    """A conditional masked language model (Ghazvininejad et al., 2019), with guidance."""

    def __init__(self, shape: TranslatorShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.null_source = nn.Parameter(torch.randn(shape.width))
        self.fertility = nn.Sequential(
            nn.Linear(shape.width, shape.width), nn.GELU(), nn.Linear(shape.width, 1)
        )

    def _lengths(self, states: Tensor, valid: Tensor, tags: Tensor) -> Tensor:
        """A sum over the source, so unlike a classifier it has no greatest length."""
        shares = self.fertility(states + self.target_embedding(tags)[:, None])[:, :, 0].float()
        return (functional.softplus(shares + 1) * valid).sum(dim=1)

    def forward(self, source: Tensor, target: Tensor, objective: Objective) -> dict[str, Tensor]:
        """Mean losses. Each row of `target` is a tag, units and the end."""
        (states, heard), (tags, units, valid) = self.encode(source), self._split(target)
        counts = valid.sum(dim=1)
        length_error = (self._lengths(states, heard, tags) / counts).log().abs().mean()
        deaf = torch.rand(len(units), device=units.device) < self.shape.null_share * self.training
        states = torch.where(deaf[:, None, None], self.null_source.to(states.dtype), states)
        hidden_counts = (torch.rand(len(units), device=units.device) * counts).long() + 1
        hidden = _lowest(torch.rand(units.shape, device=units.device), valid, hidden_counts)
        x = self.target_embedding(units.masked_fill(hidden, self.vocabulary.mask))
        logits = self.output(self._decode(x, valid, tags, self._remember(states, heard))[hidden])
        loss = functional.cross_entropy(
            logits.float(), units[hidden], label_smoothing=objective.label_smoothing
        )
        return {"units": loss, "length": length_error}

    @torch.inference_mode()
    def search(
        self,
        source: Tensor,
        target_tags: Tensor,
        beam: int,
        max_lengths: Sequence[int] | None = None,
        min_length: int = 1,
        length_penalty: float = 1.0,
    ) -> list[list[Hypothesis]]:
        """Mask-predict, for `beam` lengths around the expected one."""
        states, heard = self.encode(source)
        steps = is_present(source).sum(dim=1).tolist()
        limits = torch.tensor(max_lengths or list(map(length_limit, steps)), device=source.device)
        expected = self._lengths(states, heard, target_tags)[:, None]
        offsets = torch.arange(beam, device=source.device) - beam // 2
        lengths = (expected + offsets * (_LENGTH_STEP * expected).clamp(min=1)).round().long()
        lengths = lengths.clamp(min=min_length).minimum(limits[:, None]).flatten()
        states, heard, tags = (
            each.repeat_interleave(beam, dim=0) for each in (states, heard, target_tags)
        )
        tokens, scores = self._mask_predict(states, heard, tags, lengths)
        found = [
            Hypothesis(row[:count], each[:count], sum(each[:count]) / count**length_penalty, False)
            for row, each, count in zip(
                tokens.tolist(), scores.tolist(), lengths.tolist(), strict=True
            )
        ]
        groups = (found[start : start + beam] for start in range(0, len(found), beam))
        return [sorted(group, key=lambda each: -each.score) for group in groups]

    def _mask_predict(
        self, states: Tensor, heard: Tensor, tags: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        iterations, weight, mask = (
            self.decoding.iterations,
            self.decoding.guidance,
            self.vocabulary.mask,
        )
        copies = 2 if weight else 1
        if weight:  # Both passes run as one batch.
            states = torch.cat([states, self.null_source.expand_as(states)])
        memories = self._remember(states, heard.repeat(copies, 1))
        valid = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        tokens, scores = torch.full_like(valid, PAD, dtype=torch.long), valid.float()
        hidden = valid
        for done in range(1, iterations + 1):
            x = self.target_embedding(tokens.masked_fill(hidden, mask)).repeat(copies, 1, 1)
            x = self._decode(x, valid.repeat(copies, 1), tags.repeat(copies), memories)
            logits = self.output(x[hidden.repeat(copies, 1)])[:, FIRST_UNIT:mask].float()
            if weight:
                conditional, unconditional = logits.chunk(2)
                logits = conditional + weight * (conditional - unconditional)
            # Units that stay keep the confidence with which they were written.
            best = logits.log_softmax(dim=1).max(dim=1)
            scores[hidden], tokens[hidden] = best.values, best.indices + FIRST_UNIT
            hidden = _lowest(scores, valid, lengths * (iterations - done) // iterations)
            if not hidden.any():
                break
        return tokens, scores


def _lowest(scores: Tensor, valid: Tensor, counts: Tensor) -> Tensor:
    """Marks the `counts` lowest valid scores of each row."""
    order = scores.masked_fill(~valid, math.inf).argsort(dim=1, stable=True)
    return order.argsort(dim=1) < counts[:, None]


class OnePass(_ParallelNetwork):
    """CTC. Each encoder state has a few slots to fill, so the decoder stays short."""

    def __init__(self, shape: TranslatorShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        self.slots = nn.Linear(shape.width, shape.slots * shape.width)
        self.glance = nn.Linear(shape.slots * shape.width, shape.width)
        mark_matrices(self.slots, self.glance)

    def _logits(self, x: Tensor, valid: Tensor, tags: Tensor, memories: Sequence[Memory]) -> Tensor:
        """[batch, slots, tokens]"""
        slots = functional.gelu(self.slots(self._decode(x, valid, tags, memories)))
        logits: Tensor = self.output(slots.view(len(x), -1, self.shape.width)).float()
        return logits

    def forward(self, source: Tensor, target: Tensor, objective: Objective) -> dict[str, Tensor]:
        """The mean loss, with glancing (Qian et al., 2021) in training."""
        (x, valid), (tags, units, is_unit) = self.encode(source), self._split(target)
        memories, sizes = (
            self._remember(x, valid),
            (valid.sum(1) * self.shape.slots, is_unit.sum(1)),
        )

        def loss(scores: Tensor) -> Tensor:
            return functional.ctc_loss(
                scores.transpose(0, 1), units, *sizes, _BLANK, "sum", zero_infinity=True
            )

        if self.training and self.shape.glancing and not objective.bigrams:
            with torch.no_grad():
                first = self._logits(x, valid, tags, memories).log_softmax(dim=2)
            # The gradient is the prediction less how often each token fills each slot when right.
            (gradient,) = torch.autograd.grad(loss(first.requires_grad_()), first)
            aligned = (first.detach().exp() - gradient).argmax(dim=2).view(*valid.shape, -1)
            wrong = (aligned != first.argmax(dim=2).view_as(aligned)).any(dim=2) & valid
            counts = (wrong.sum(dim=1) * self.shape.glancing * torch.rand_like(x[:, 0, 0])).long()
            shown = _lowest(torch.rand(valid.shape, device=x.device), valid, counts)
            x = x + self.glance(self.target_embedding(aligned).flatten(2)) * shown[:, :, None]
        scores = self._logits(x, valid, tags, memories).log_softmax(dim=2)
        if not objective.bigrams:
            return {"ctc": loss(scores) / is_unit.sum()}
        f1 = bigram_f1(scores, valid.repeat_interleave(self.shape.slots, dim=1), units, is_unit)
        return {"bigrams": 1 - f1.mean()}

    @torch.inference_mode()
    def search(
        self,
        source: Tensor,
        target_tags: Tensor,
        beam: int,
        max_lengths: Sequence[int] | None = None,
        min_length: int = 1,
        length_penalty: float = 1.0,
    ) -> list[list[Hypothesis]]:
        """The likeliest token of each slot, without repeats and blanks. There is no beam."""
        x, valid = self.encode(source)
        logits = self._logits(x, valid, target_tags, self._remember(x, valid))
        logits[:, :, _BLANK + 1 : FIRST_UNIT] = logits[:, :, self.vocabulary.mask :] = -math.inf
        scores, tokens = logits.log_softmax(dim=2).max(dim=2)
        kept = (tokens != _BLANK) & valid.repeat_interleave(self.shape.slots, dim=1)
        kept[:, 1:] &= tokens[:, 1:] != tokens[:, :-1]
        return [
            [
                Hypothesis(
                    row[chosen].tolist(), each[chosen].tolist(), float(each[chosen].sum()), False
                )
            ]
            for row, each, chosen in zip(tokens, scores, kept, strict=True)
        ]
