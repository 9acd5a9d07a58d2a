"""The networks that write tokens: an attention decoder, and a language model."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.lips.settings import LanguageModelShape, TransformerShape
from transmodal.nn.sequences import teacher_forcing, token_loss
from transmodal.nn.transformer import BeamCache, Block, Memory, attend_past

_ESPNET_EPSILON = 1e-12


class TokenWriter(nn.Module):
    """Computes what ESPnet's Transformer decoder and language model do, from the same weights."""

    def __init__(self, shape: TransformerShape, layers: int, tokens: int, crosses: bool) -> None:
        super().__init__()
        self.shape, self.end = shape, tokens - 1
        self.blocks = nn.ModuleList(
            Block(shape.width, shape.heads, shape.hidden, shape.dropout, crosses)
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(shape.width)
        self.output = nn.Linear(shape.width, tokens)
        for layer in self.modules():
            if isinstance(layer, nn.LayerNorm):
                layer.eps = _ESPNET_EPSILON

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        raise NotImplementedError

    def memories(self, states: Tensor | None, valid: Tensor | None) -> list[Memory | None]:
        if states is None or valid is None:
            return [None] * len(self.blocks)
        return [block.remember(states, valid) for block in self.blocks]  # type: ignore[operator]

    def forward(
        self, previous: Tensor, states: Tensor | None = None, valid: Tensor | None = None
    ) -> Tensor:
        """Logits of the token after each of `previous` [batch, time]."""
        x = self.embed(previous, torch.arange(previous.shape[1], device=previous.device))
        for block, memory in zip(self.blocks, self.memories(states, valid), strict=True):
            x = block(x, attend_past, memory)
        logits: Tensor = self.output(self.norm(x))
        return logits

    def stepper(
        self, batch: int, beam: int, states: Tensor | None = None, valid: Tensor | None = None
    ) -> _Stepper:
        return _Stepper(self, batch, beam, self.memories(states, valid))


class AttentionDecoder(TokenWriter):
    def __init__(self, shape: TransformerShape, layers: int, tokens: int) -> None:
        super().__init__(shape, layers, tokens, crosses=True)
        self.embedding = nn.Embedding(tokens, shape.width)
        nn.init.normal_(self.embedding.weight, std=shape.width**-0.5)

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        width = self.shape.width
        angles = positions[:, None] * 1e4 ** (-torch.arange(0, width, 2).to(tokens.device) / width)
        waves = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
        x = self.embedding(tokens) * width**0.5 + waves
        return functional.dropout(x, self.shape.dropout, self.training)


class LanguageModel(TokenWriter):
    """It has no positional encoding: the causal mask tells order."""

    def __init__(self, shape: LanguageModelShape, tokens: int) -> None:
        super().__init__(shape, shape.layers, tokens, crosses=False)
        self.embedding = nn.Sequential(
            nn.Embedding(tokens, shape.embedding),
            nn.Linear(shape.embedding, shape.width),
            nn.LayerNorm(shape.width),
            nn.Dropout(shape.dropout),
            nn.ReLU(),
        )

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        x: Tensor = self.embedding(tokens)
        return x

    def losses(self, tokens: Tensor) -> dict[str, Tensor]:
        previous, expected = teacher_forcing(tokens, self.end)
        return {"text": token_loss(self(previous), expected)}


class _Stepper:
    """One token at a time. A sentence's beams take the place of the time axis."""

    def __init__(
        self, writer: TokenWriter, batch: int, beam: int, memories: list[Memory | None]
    ) -> None:
        self._writer, self._memories, shape = writer, memories, writer.shape
        like = writer.norm.weight.new_empty(batch, shape.heads, 0, shape.width // shape.heads)
        self._cache = BeamCache(len(memories), beam, like)
        self._position = torch.zeros(1, device=like.device)

    def step(self, tokens: Tensor) -> Tensor:
        writer = self._writer
        x = writer.embed(tokens, self._position)
        self._position += 1
        for block, attend, memory in zip(
            writer.blocks, self._cache.begin_step(), self._memories, strict=True
        ):
            x = block(x, attend, memory)
        logits: Tensor = writer.output(writer.norm(x))
        return logits.log_softmax(dim=2)

    def follow(self, parents: Tensor) -> None:
        self._cache.follow(parents)

    def keep(self, sentences: Tensor) -> None:
        self._cache.keep(sentences)
        self._memories = [
            memory and Memory(*(part[sentences] for part in memory)) for memory in self._memories
        ]
