"""The autoregressive translator."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from transmodal.nn.beam_search import Hypothesis, beam_search
from transmodal.nn.convolution import Convolution
from transmodal.nn.muon import mark_matrices
from transmodal.nn.transformer import Batch, BeamCache, Memory
from transmodal.speech.network import UnitNetwork, is_present, length_limit
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.vocabulary import BEGIN, END, FIRST_UNIT, PAD, Vocabulary

_DECODER_KERNEL = 4


class Translator(UnitNetwork):
    def __init__(self, shape: TranslatorShape, vocabulary: Vocabulary) -> None:
        super().__init__(shape, vocabulary)
        if shape.convolutional_front:
            width = shape.width
            self.target_context = Convolution(width, width, _DECODER_KERNEL, causal=True)
            mark_matrices(self.target_context)

    def embed_target(self, tokens: Tensor) -> Tensor:
        x: Tensor = self.target_embedding(tokens)
        return x + functional.gelu(self.target_context(x)) if self.shape.convolutional_front else x

    def forward(self, source: Tensor, previous: Tensor) -> Tensor:
        """Logits of the token after each of `previous` [batch, time], which starts with a tag."""
        states, valid = self.encode(source)
        sources, targets = Batch(valid), Batch(previous != PAD)
        states, x = sources.pack(states), targets.pack(self.placed(self.embed_target(previous), 0))
        for block in self.decoder_blocks():
            x = block(x, targets.attend_past, targets.memory(block, states, sources))
        return targets.unpack(self.output(self.decoder_norm(x)))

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
        """Beam search. By default each sentence's limit follows from its own length."""
        limits = max_lengths or [
            length_limit(count) for count in is_present(source).sum(dim=1).tolist()
        ]
        stepper, start = _Stepper(self, source, target_tags, beam), target_tags
        if self.vocabulary.layout == "ko_utut":  # It writes the tag itself.
            start, min_length = torch.full_like(start, END), min_length + 1
        return beam_search(stepper, start, stepper.end, limits, beam, min_length, length_penalty)


class _Stepper:
    """The decoder, one token at a time. A sentence's beams take the place of the time axis."""

    def __init__(self, model: Translator, source: Tensor, tags: Tensor, beam: int) -> None:
        self._model, self._position, self._tags = model, 0, tags
        self._blocks = model.decoder_blocks()
        states, valid = model.encode(source)
        self._memories = [block.remember(states, valid) for block in self._blocks]
        self._cache = BeamCache(len(self._blocks), beam, like=self._memories[0].keys)
        self._recent = tags.new_empty(len(source), beam, 0)
        self._forbidden = torch.full((len(model.vocabulary),), -math.inf, device=source.device)
        self._forbidden[FIRST_UNIT : model.vocabulary.mask] = self._forbidden[END] = 0
        self.end = END
        if model.vocabulary.layout == "utut":
            # Each sentence ends on its own tag, whose score is offered in the unused place of PAD.
            self.end, self._forbidden[[BEGIN, PAD]] = PAD, 0

    def step(self, tokens: Tensor) -> Tensor:
        model = self._model
        self._recent = torch.cat([self._recent, tokens[:, :, None]], dim=2)[:, :, -_DECODER_KERNEL:]
        x = model.embed_target(self._recent.flatten(0, 1))[:, -1:]
        x = model.placed(x, self._position).view(*tokens.shape, -1)
        self._position += 1
        for block, attend, memory in zip(
            self._blocks, self._cache.begin_step(), self._memories, strict=True
        ):
            x = block(x, attend, memory)
        logits: Tensor = model.output(model.decoder_norm(x))
        scores = logits.float().log_softmax(dim=2)
        if model.vocabulary.layout != "plain":
            tags = self._tags[:, None, None].expand(-1, scores.shape[1], 1)
            if self.end == PAD:
                scores[:, :, PAD, None] = scores.gather(2, tags)
            elif self._position == 1:
                return torch.full_like(scores, -math.inf).scatter(2, tags, scores.gather(2, tags))
        return scores + self._forbidden

    def follow(self, parents: Tensor) -> None:
        self._cache.follow(parents)
        self._recent = self._recent.gather(1, parents[:, :, None].expand_as(self._recent))

    def keep(self, sentences: Tensor) -> None:
        self._cache.keep(sentences)
        self._recent, self._tags = self._recent[sentences], self._tags[sentences]
        self._memories = [
            Memory(*(part[sentences] for part in memory)) for memory in self._memories
        ]
