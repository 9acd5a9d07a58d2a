"""LSTMs: a bidirectional layer, and a decoder with Luong's attention."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class BothWays(nn.Module):
    """A bidirectional layer that padding cannot reach, without the slowness of packed sequences."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(units, units // 2, batch_first=True)
        self.backwards = nn.LSTM(units, units // 2, batch_first=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        mirror = (lengths[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]

        def mirrored(values: Tensor) -> Tensor:
            return values.gather(1, mirror[:, :, None].expand_as(values))

        return torch.cat([self.forwards(x)[0], mirrored(self.backwards(mirrored(x))[0])], dim=2)


class AttentionalWriter(nn.Module):
    """The last token both starts and ends a sentence."""

    def __init__(self, units: int, layers: int, dropout: float, tokens: int) -> None:
        super().__init__()
        self.end, self.dropout = tokens - 1, nn.Dropout(dropout)
        self.token_embedding = nn.Embedding(tokens, units)
        between = dropout * (layers > 1)
        self.decoder = nn.LSTM(units, units, layers, batch_first=True, dropout=between)
        self.query = nn.Linear(units, units, bias=False)
        self.mixing = nn.Linear(2 * units, units)
        self.output = nn.Linear(units, tokens)

    def attend(self, outputs: Tensor, states: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """From the decoder's outputs, the next token's logits and the attention over states."""
        # Unscaled, the softmax saturates before it has found where to look.
        scores = self.query(outputs) @ states.mT / states.shape[2] ** 0.5
        attention = scores.masked_fill(~valid[:, None], -math.inf).softmax(dim=2)
        mixed = self.mixing(torch.cat([attention @ states, outputs], dim=2)).tanh()
        return self.output(self.dropout(mixed)), attention

    def forced(self, previous: Tensor, states: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        outputs, _ = self.decoder(self.dropout(self.token_embedding(previous)))
        return self.attend(outputs, states, valid)

    def stepper(self, batch: int, beam: int, states: Tensor, valid: Tensor) -> _Stepper:
        return _Stepper(self, beam, states, valid)


class _Stepper:
    def __init__(self, model: AttentionalWriter, beam: int, states: Tensor, valid: Tensor) -> None:
        self._model, self._states, self._valid = model, states, valid
        # The LSTM's outputs and cells.
        self._memory = states.new_zeros(
            2, model.decoder.num_layers, len(states), beam, states.shape[2]
        )

    def step(self, tokens: Tensor) -> Tensor:
        x = self._model.token_embedding(tokens).flatten(0, 1)[:, None]
        outputs, memory = self._model.decoder(x, tuple(self._memory.flatten(2, 3)))
        self._memory = torch.stack(memory).view_as(self._memory)
        logits, _ = self._model.attend(outputs.view(*tokens.shape, -1), self._states, self._valid)
        return functional.log_softmax(logits, dim=2)

    def follow(self, parents: Tensor) -> None:
        self._memory = self._memory.gather(3, parents[:, :, None].expand_as(self._memory))

    def keep(self, sentences: Tensor) -> None:
        self._memory = self._memory[:, :, sentences]
        self._states, self._valid = self._states[sentences], self._valid[sentences]
