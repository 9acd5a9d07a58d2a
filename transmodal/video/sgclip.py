"""SGClip: pre-trains the graph encoder to match clips, and to fill in masked objects."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.nn.muon import mark_matrices
from transmodal.nn.transformer import Block, attend_all
from transmodal.video.encoder import Encoded, GraphEncoder, context_of, perceptron
from transmodal.video.layout import cell_centres
from transmodal.video.settings import EncoderShape, SgClipShape
from transmodal.video.vocabulary import Vocabulary
from transmodal.video.windows import Windows

_MOST_SCALE = 100
_MASKED_CLIPS = 16  # Of each batch.
_MASKED_SHARE = 0.3  # Of the cells, where an object has no box.


def contrastive_loss(logits: Tensor, identities: Tensor) -> Tensor:
    """Symmetric InfoNCE in which graphs of one identity are all right answers."""
    is_right = (identities[:, None] == identities).float()
    wanted = is_right / is_right.sum(dim=1, keepdim=True)
    return (
        functional.cross_entropy(logits, wanted) + functional.cross_entropy(logits.T, wanted)
    ) / 2


class SgClip(nn.Module):
    """Features are an image encoder's, as [clip, frame, channel, row, column]."""

    def __init__(
        self, shape: SgClipShape, graphs: EncoderShape, vocabulary: Vocabulary, channels: int
    ) -> None:
        super().__init__()
        width = shape.width
        self.encoder = GraphEncoder(graphs, vocabulary)
        self.graph_out = perceptron(graphs.graph_width, 2 * width, width)
        self.frame = nn.Sequential(
            nn.Conv2d(channels + 2, width, 4, 2, 1),
            nn.SiLU(),
            nn.Conv2d(width, width, 3, 1, 1),
            nn.SiLU(),
        )
        self.clip_out = perceptron(4 * width, 4 * width, width)
        self.log_scale = nn.Parameter(torch.tensor(math.log(1 / 0.07)))
        self.cell_in, self.token_in = (
            nn.Linear(channels + 3, width),
            nn.Linear(graphs.graph_width, width),
        )
        self.filler = Block(width, shape.heads, 2 * width, crosses=True)
        self.cell_out = nn.Linear(width, channels)
        mark_matrices(
            self.encoder, self.graph_out, self.clip_out, self.frame, self.filler, convolutions=True
        )

    def _graph_vectors(self, encoded: Encoded) -> Tensor:
        return functional.normalize(self.graph_out(encoded.whole).mean(dim=1))

    def graph_vectors(self, windows: Windows) -> Tensor:
        return self._graph_vectors(self.encoder(windows))

    def clip_vectors(self, features: Tensor) -> Tensor:
        cells = self.frame(_with_places(features.flatten(0, 1))).flatten(2)
        frames = torch.cat([cells.mean(dim=2), cells.amax(dim=2)], dim=1).unflatten(
            0, features.shape[:2]
        )
        ramp = torch.linspace(-2, 2, frames.shape[1], device=frames.device)[:, None]
        # How the frames change over time carries the motion.
        summary = torch.cat([frames.mean(dim=1), (frames * ramp).mean(dim=1)], dim=1)
        return functional.normalize(self.clip_out(summary))

    def losses(self, features: Tensor, identities: Tensor, **parts: Tensor) -> dict[str, Tensor]:
        windows = Windows(**parts)
        encoded = self.encoder(windows)
        similarities = self._graph_vectors(encoded) @ self.clip_vectors(features).T
        logits = self.log_scale.exp().clamp(max=_MOST_SCALE) * similarities
        some = slice(_MASKED_CLIPS), features.shape[1] // 2
        return {
            "contrastive": contrastive_loss(logits, identities),
            "masked": self._masked_loss(
                features[some], windows.boxes[some], context_of(encoded)[some]
            ),
        }

    def _masked_loss(self, features: Tensor, boxes: Tensor, context: Tensor) -> Tensor:
        chosen = (torch.rand_like(boxes[..., 0]) + boxes[..., 0].isfinite()).argmax(dim=1)
        box = boxes[torch.arange(len(boxes)), chosen, :, None, None]
        places, margin = cell_centres(features), 0.5 / features.shape[-1]
        is_masked = ((places > box[:, :2] - margin) & (places < box[:, 2:] + margin)).all(dim=1)
        is_masked |= box[:, 0].isnan() & (torch.rand_like(features[:, 0]) < _MASKED_SHARE)
        mask = is_masked[:, None].float()
        cells = self.cell_in(
            _with_places(torch.cat([features * (1 - mask), mask], dim=1)).flatten(2).mT
        )
        memory = self.filler.remember(self.token_in(context), context.any(dim=2))
        filled = self.filler(cells, attend_all(torch.ones_like(is_masked).flatten(1)), memory)
        errors: Tensor = (self.cell_out(filled).mT.reshape_as(features) - features) ** 2
        return (errors.mean(dim=1) * is_masked).sum() / is_masked.sum().clamp(min=1)


def _with_places(features: Tensor) -> Tensor:
    places = 4 * (cell_centres(features) - 0.5)
    return torch.cat([features, places.expand(len(features), -1, -1, -1)], dim=1)
