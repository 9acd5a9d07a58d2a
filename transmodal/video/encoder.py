"""The graph encoder: a vector for each object, a token for each triplet, and one for the whole."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import RGCNConv
from torch_geometric.utils import scatter, to_dense_batch

from transmodal.video.settings import EncoderShape
from transmodal.video.vocabulary import Vocabulary
from transmodal.video.windows import Windows


def perceptron(*widths: int) -> nn.Sequential:
    first, hidden, last = widths
    return nn.Sequential(nn.Linear(first, hidden), nn.SiLU(), nn.Linear(hidden, last))


class Words(nn.Embedding):
    """An object is the sum of its words."""

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__(1 + len(vocabulary.words), width, padding_idx=0)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input).sum(dim=-2)


class TripletConvolution(nn.Module):
    """Johnson et al. (2018), with residuals: each triplet speaks to its two objects."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.node_norm, self.edge_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.triplet = perceptron(3 * width, hidden, 3 * width)
        self.node = perceptron(2 * width, hidden, width)

    def forward(self, nodes: Tensor, edges: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        normed = self.node_norm(nodes)
        subjects, objects = (normed.index_select(0, each) for each in ends)
        triplets = torch.cat([subjects, self.edge_norm(edges), objects], dim=1)
        to_subjects, change, to_objects = self.triplet(triplets).chunk(3, dim=1)
        messages = torch.cat([to_subjects, to_objects])
        pooled = scatter(messages, ends.flatten(), dim_size=len(nodes), reduce="mean")
        return nodes + self.node(torch.cat([normed, pooled], dim=1)), edges + change


class Encoded(NamedTuple):
    """By window and frame."""

    objects: Tensor
    tokens: Tensor  # As many as the largest graph has triplets and objects; zero beyond one's own.
    whole: Tensor


class GraphEncoder(nn.Module):
    def __init__(self, shape: EncoderShape, vocabulary: Vocabulary) -> None:
        super().__init__()
        width, self.kinds = shape.graph_width, len(vocabulary.relations) + 1
        self.is_relational = shape.graph_convolution == "rgcn"
        self.words, self.relations = Words(vocabulary, width), nn.Embedding(self.kinds, width)
        self.layers = nn.ModuleList(
            RGCNConv(width, width, 2 * self.kinds)
            if self.is_relational
            else TripletConvolution(width, shape.graph_hidden)
            for _ in range(shape.graph_layers)
        )
        self.token = nn.Sequential(
            perceptron(3 * width, shape.graph_hidden, width), nn.LayerNorm(width)
        )
        self.whole = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width))

    def forward(self, windows: Windows) -> Encoded:
        # Frames share their graph for long, so each is encoded once.
        state = torch.cat([windows.relations.flatten(2), windows.visible], dim=2)
        is_new = (state != state.roll(1, dims=1)).any(dim=2)
        is_new[:, 0] = True
        graph_of_frame = is_new.flatten().cumsum(0).view_as(is_new) - 1
        words = windows.words[is_new.nonzero()[:, 0]]
        encoded = self._encode(words, windows.relations[is_new], windows.visible[is_new])
        return Encoded(*(each[graph_of_frame] for each in encoded))

    def _encode(self, words: Tensor, relations: Tensor, visible: Tensor) -> Encoded:
        # One more node stands for the scene. Its links give even a lone object a token.
        count, size = len(visible), visible.shape[1] + 1
        links = nn.functional.pad(relations, (0, 1, 0, 1, 0, 1))
        links[:, :-1, -1, -1] = visible
        graph, subject, other, kind = links.nonzero().unbind(1)
        ends = torch.stack([subject, other]) + graph * size
        nodes = self.words(nn.functional.pad(words, (0, 0, 0, 1))).flatten(0, 1)
        edges = self.relations(kind)
        for layer in self.layers:
            if self.is_relational:
                both_ways = (
                    torch.cat([ends, ends.flip(0)], dim=1),
                    torch.cat([kind, kind + self.kinds]),
                )
                nodes = nodes + layer(nodes, *both_ways).relu()
            else:
                nodes, edges = layer(nodes, edges, ends)
        tokens = self.token(torch.cat([nodes[ends[0]], edges, nodes[ends[1]]], dim=1))
        by_graph = nodes.view(count, size, -1)
        mean = scatter(tokens, graph, dim_size=count, reduce="mean")
        whole = self.whole(torch.cat([by_graph[:, -1], mean], dim=1))
        return Encoded(by_graph[:, :-1], to_dense_batch(tokens, graph, batch_size=count)[0], whole)


def context_of(encoded: Encoded) -> Tensor:
    """What is attended to: the whole graph's vector, then the tokens."""
    return torch.cat([encoded.whole.unsqueeze(-2), encoded.tokens], dim=-2)
