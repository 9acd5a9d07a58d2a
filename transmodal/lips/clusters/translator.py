"""Collapsed cluster IDs to characters: an LSTM with Luong's attention, and a CTC head."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from transmodal.lips.clusters.settings import LstmShape
from transmodal.lips.decoders import teacher_forcing, token_loss
from transmodal.lips.network import ctc_loss, first_frames
from transmodal.lips.search import Evidence, device_of
from transmodal.units.sequences import Integers

CTC_SLOTS = 2  # For each cluster: once repeats are collapsed, there may be fewer than characters.


class _BothWays(nn.Module):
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


class ClusterTranslator(nn.Module):
    def __init__(self, shape: LstmShape, clusters: int, tokens: int) -> None:
        super().__init__()
        self.shape, self.end, units = shape, tokens - 1, shape.units
        self.dropout = nn.Dropout(shape.dropout)
        self.cluster_embedding = nn.Embedding(clusters, units)
        self.encoder = nn.ModuleList(_BothWays(units) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(units)
        self.ctc = nn.Linear(units, CTC_SLOTS * tokens)
        self.token_embedding = nn.Embedding(tokens, units)
        between = shape.dropout * (shape.layers > 1)
        self.decoder = nn.LSTM(units, units, shape.layers, batch_first=True, dropout=between)
        self.query = nn.Linear(units, units, bias=False)
        self.mixing = nn.Linear(2 * units, units)
        self.output = nn.Linear(units, tokens)

    def encode(self, clusters: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The states, and CTC's logits [batch, CTC_SLOTS * time, tokens]."""
        x = self.cluster_embedding(clusters)
        for layer in self.encoder:
            x = layer(self.dropout(x), lengths)
        x = self.norm(x)
        return x, self.ctc(self.dropout(x)).view(len(x), CTC_SLOTS * x.shape[1], -1)

    def attend(self, outputs: Tensor, states: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """From the decoder's outputs, the next token's logits and the attention over clusters."""
        # Unscaled, the softmax saturates before it has found where to look.
        scores = self.query(outputs) @ states.mT / self.shape.units**0.5
        attention = scores.masked_fill(~valid[:, None], -math.inf).softmax(dim=2)
        mixed = self.mixing(torch.cat([attention @ states, outputs], dim=2)).tanh()
        return self.output(self.dropout(mixed)), attention

    def forced(self, previous: Tensor, states: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        outputs, _ = self.decoder(self.dropout(self.token_embedding(previous)))
        return self.attend(outputs, states, valid)

    def losses(self, clusters: Tensor, lengths: Tensor, tokens: Tensor) -> dict[str, Tensor]:
        (states, ctc), share = self.encode(clusters, lengths), self.shape.ctc_share
        previous, expected = teacher_forcing(tokens, self.end)
        logits, _ = self.forced(previous, states, first_frames(lengths, clusters.shape[1]))
        return {
            "ctc": share * ctc_loss(ctc, CTC_SLOTS * lengths, tokens),
            "attention": (1 - share) * token_loss(logits, expected, self.shape.smoothing),
        }

    @torch.inference_mode()
    def evidence(self, sequences: Sequence[Integers]) -> Evidence:
        device, lengths = device_of(self), [len(each) for each in sequences]
        clusters = pad_sequence([torch.as_tensor(each) for each in sequences], batch_first=True)
        states, ctc = self.encode(clusters.to(device), torch.tensor(lengths, device=device))
        scores = ctc.log_softmax(dim=2)
        return Evidence(
            self,
            [states[row, :length] for row, length in enumerate(lengths)],
            [scores[row, : CTC_SLOTS * length] for row, length in enumerate(lengths)],
        )

    @torch.inference_mode()
    def attention(self, clusters: Integers, tokens: Sequence[int]) -> Tensor:
        """[tokens and the end, clusters], while it is made to write `tokens`."""
        states = self.evidence([clusters]).states[0][None]
        previous = torch.tensor([[self.end, *tokens]], device=states.device)
        return self.forced(previous, states, torch.ones_like(states[:, :, 0]).bool())[1][0].cpu()

    def stepper(self, batch: int, beam: int, states: Tensor, valid: Tensor) -> "_Stepper":
        return _Stepper(self, beam, states, valid)


class _Stepper:
    def __init__(self, model: ClusterTranslator, beam: int, states: Tensor, valid: Tensor) -> None:
        self._model, self._states, self._valid = model, states, valid
        # The LSTM's outputs and cells.
        self._memory = states.new_zeros(2, model.shape.layers, len(states), beam, model.shape.units)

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
