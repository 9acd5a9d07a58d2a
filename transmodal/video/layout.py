"""Between boxes and the grid of latents: painting objects onto it, and finding them on it."""

import torch
from torch import Tensor, nn

from transmodal.video.encoder import Words
from transmodal.video.vocabulary import Vocabulary

_SPOTS = 4  # Along each side of a box.


def cell_centres(grid: Tensor) -> Tensor:
    """[2, row, column]: x and y as shares of the picture."""
    axes = [(torch.arange(n, device=grid.device) + 0.5) / n for n in grid.shape[:-3:-1]]
    return torch.stack(torch.meshgrid(*axes, indexing="xy"))


class Painter(nn.Module):
    """Spreads each object over its box as soft spots, which keep its place finer than a cell."""

    def __init__(self, vocabulary: Vocabulary, width: int, channels: int) -> None:
        super().__init__()
        self.words, self.context = Words(vocabulary, width), nn.Linear(width, width, bias=False)
        self.spots = nn.Sequential(
            nn.Linear(width, width), nn.SiLU(), nn.Linear(width, channels * _SPOTS**2)
        )
        nn.init.zeros_(self.context.weight)

    def forward(self, words: Tensor, objects: Tensor, boxes: Tensor, grid: Tensor) -> Tensor:
        """[window, frame, channel, row, column]. An object without a box is left out."""
        colours = self.spots(self.words(words)[:, None] + self.context(objects))
        colours = (
            colours.unflatten(-1, (-1, _SPOTS, _SPOTS)) * boxes[..., :1, None, None].isfinite()
        )
        boxes, places = boxes.nan_to_num()[..., None, None], cell_centres(grid)
        shares = (torch.arange(_SPOTS, device=grid.device)[:, None] + 0.5) / _SPOTS
        weights = []
        for axis, centres in enumerate((places[0, 0], places[1, :, 0])):
            start, side = boxes[:, :, :, axis], boxes[:, :, :, axis + 2] - boxes[:, :, :, axis]
            spread = (side / _SPOTS).clamp(min=1 / len(centres)) / 2
            weights.append(torch.exp(-(((centres - start - side * shares) / spread) ** 2) / 2))
        rows = colours @ weights[0][:, :, :, None]
        return torch.einsum("bfncix,bfniy->bfcyx", rows, weights[1])


class Locator(nn.Module):
    """Finds a graph's objects in one frame's latents."""

    def __init__(self, vocabulary: Vocabulary, channels: int, width: int) -> None:
        super().__init__()
        self.words = Words(vocabulary, width)
        self.cells = nn.Sequential(
            nn.Conv2d(channels, width, 3, 1, 1),
            nn.SiLU(),
            nn.Conv2d(width, width, 3, 1, 1),
            nn.SiLU(),
            nn.Conv2d(width, width + 4, 1),
        )

    def forward(self, words: Tensor, latents: Tensor) -> Tensor:
        cells = self.cells(latents).flatten(2)
        boxes = cell_centres(latents).flatten(1).repeat(2, 1) + cells[:, :4] / 4
        scores = self.words(words) @ cells[:, 4:] / cells.shape[1] ** 0.5
        found: Tensor = scores.softmax(dim=2) @ boxes.mT
        return found
