"""Collapsed cluster IDs to characters: an LSTM with Luong's attention, and a CTC head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from transmodal.lips.clusters.settings import LstmShape
from transmodal.lips.network import ctc_loss
from transmodal.lips.search import Evidence, device_of
from transmodal.nn.lstm import AttentionalWriter, BothWays
from transmodal.nn.sequences import first_frames, teacher_forcing, token_loss
from transmodal.units.sequences import Integers

CTC_SLOTS = 2  # For each cluster: once repeats are collapsed, there may be fewer than characters.


class ClusterTranslator(AttentionalWriter):
    def __init__(self, shape: LstmShape, clusters: int, tokens: int) -> None:
        super().__init__(shape.units, shape.layers, shape.dropout, tokens)
        self.shape, units = shape, shape.units
        self.cluster_embedding = nn.Embedding(clusters, units)
        self.encoder = nn.ModuleList(BothWays(units) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(units)
        self.ctc = nn.Linear(units, CTC_SLOTS * tokens)

    def encode(self, clusters: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The states, and CTC's logits [batch, CTC_SLOTS * time, tokens]."""
        x = self.cluster_embedding(clusters)
        for layer in self.encoder:
            x = layer(self.dropout(x), lengths)
        x = self.norm(x)
        return x, self.ctc(self.dropout(x)).view(len(x), CTC_SLOTS * x.shape[1], -1)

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
