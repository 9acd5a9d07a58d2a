"""A ResNet's grid of features, and the retriever that matches it with text."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from transmodal import hub
from transmodal.chain.settings import ChainShape
from transmodal.nn.lstm import BothWays
from transmodal.nn.sequences import first_frames
from transmodal.nn.transformer import Block
from transmodal.tokens import Tokens

_MARGIN = 0.2
_IMAGENET_MEAN, _IMAGENET_SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


def new_resnet(shape: ChainShape, config: dict[str, Any] | None = None) -> Any:
    """As `config` says; or else pretrained, or new."""
    from transformers import ResNetConfig, ResNetModel

    if config is None and shape.resnet:
        return hub.pretrained(ResNetModel, shape.resnet).train()
    channels = list(shape.resnet_channels)
    small = {
        "embedding_size": channels[0],
        "hidden_sizes": channels,
        "depths": [1] * len(channels),
        "layer_type": "basic",
    }
    return ResNetModel(ResNetConfig(**(config or small)))


def _shifted(pixels: Tensor) -> Tensor:
    """By up to a tenth. A few hundred pictures would otherwise be learned by heart."""
    count, side = pixels.shape[:2]
    moves = torch.randint(-(side // 10), side // 10 + 1, (2, count, 1))
    rows, columns = (torch.arange(side) + moves).clamp(0, side - 1)
    return pixels[torch.arange(count)[:, None, None], rows[:, :, None], columns[:, None]]


class Vision(nn.Module):
    def __init__(self, resnet: Any, units: int) -> None:
        super().__init__()
        self.resnet = resnet
        self.cells = nn.Sequential(
            nn.Linear(resnet.config.hidden_sizes[-1] + 2, units),
            nn.ReLU(),
            nn.Linear(units, units),
            nn.LayerNorm(units),
        )
        self.context = Block(units, 4, 2 * units)  # A cell learns what lies beside its object.

    def forward(self, images: Sequence[Tensor]) -> Tensor:
        """[image, cell, unit], from bytes [row, column, colour]."""
        pixels = torch.stack(list(images)).to(next(self.parameters()))
        pixels = _shifted(pixels) if self.training else pixels
        pixels = (pixels - pixels.new_tensor(_IMAGENET_MEAN)) / pixels.new_tensor(_IMAGENET_SPREAD)
        grid = self.resnet(pixels.permute(0, 3, 1, 2)).last_hidden_state
        axis = torch.linspace(-2, 2, grid.shape[2], device=grid.device)
        places = torch.stack(torch.meshgrid(axis, axis, indexing="ij"), dim=2).flatten(0, 1)
        places = places.expand(len(grid), -1, -1)
        cells = self.cells(torch.cat([grid.flatten(2).mT, places], dim=2))
        states: Tensor = self.context(cells, functional.scaled_dot_product_attention)
        return states


class Retriever(nn.Module):
    def __init__(self, shape: ChainShape, tokens: Tokens, vision: Vision) -> None:
        super().__init__()
        units, self.tokens, self.vision = shape.text_units, tokens, vision
        self.words, self.reader = nn.Embedding(len(tokens), units), BothWays(units)
        self.text_out, self.image_out = nn.Linear(units, units), nn.Linear(units, units)

    def text_vectors(self, texts: Sequence[str]) -> Tensor:
        rows, device = (
            [torch.tensor(self.tokens.ids(each.split())) for each in texts],
            self.words.weight.device,
        )
        lengths = torch.tensor(list(map(len, rows)), device=device)
        states = self.reader(self.words(pad_sequence(rows, True).to(device)), lengths)
        valid = first_frames(lengths, states.shape[1])[..., None]
        return functional.normalize(self.text_out(states.masked_fill(~valid, -1).amax(dim=1)))

    def image_vectors(self, images: Sequence[Tensor]) -> Tensor:
        return functional.normalize(self.image_out(self.vision(images).amax(dim=1)))

    def errors(self, texts: Sequence[str], images: Sequence[Tensor]) -> Tensor:
        """The margin ranking loss in both directions, against the rest of the batch."""
        similarities = self.text_vectors(texts) @ self.image_vectors(images).T
        own, is_other = (
            similarities.diagonal()[:, None],
            1 - torch.eye(len(texts), device=similarities.device),
        )
        hinges = (_MARGIN + similarities - own).relu() + (_MARGIN + similarities.T - own).relu()
        return (hinges * is_other).sum(dim=1) / max(len(texts) - 1, 1)

    def give(self, texts: Sequence[str], pool: Sequence[Tensor]) -> tuple[list[Any], list[float]]:
        """The best of `pool` for each text, and its similarity."""
        best, places = (self.text_vectors(texts) @ self.image_vectors(pool).T).max(dim=1)
        return [pool[each] for each in places.tolist()], best.tolist()
