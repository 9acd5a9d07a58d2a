"""The layout planner: diffusion over the objects' paths, for graphs that come without boxes."""

import torch
from torch import Tensor, nn

from transmodal.nn.diffusion import Diffusion, Predict
from transmodal.nn.muon import mark_matrices
from transmodal.video.encoder import TripletConvolution, Words, perceptron
from transmodal.video.layout import Locator
from transmodal.video.settings import PlannerShape
from transmodal.video.vocabulary import Vocabulary
from transmodal.video.windows import Windows

_STEPS, _SAMPLING_STEPS = 1000, 8
_TEMPERATURE = 0.75  # Fewer collisions than at 1, with nearly as much variety.
# These bring places, sizes and moves from frame to frame to about unit variance.
_PLACE_SCALE, _MOVE_SCALE = 5.0, 40.0
_LOCATOR_WIDTH = 32


def _centred(boxes: Tensor) -> Tensor:
    start, end = boxes.chunk(2, dim=-1)
    return torch.cat([(start + end) / 2 - 0.5, end - start - 0.25], dim=-1)


def _as_paths(boxes: Tensor) -> Tensor:
    """[window, frame, object, 4]: the first box, then each frame's move."""
    centred = _centred(boxes)
    return torch.cat([_PLACE_SCALE * centred[:, :1], _MOVE_SCALE * centred.diff(dim=1)], dim=1)


def _as_boxes(paths: Tensor) -> Tensor:
    moves = torch.cat([paths[:, :1] / _PLACE_SCALE, paths[:, 1:] / _MOVE_SCALE], dim=1)
    centres, sides = moves.cumsum(dim=1).chunk(2, dim=-1)
    half = (sides + 0.25).clamp(min=0.01) / 2
    return torch.cat([centres + 0.5 - half, centres + 0.5 + half], dim=-1)


def bridged(values: Tensor) -> Tensor:
    """Fill NaN along the frames: linearly between known values, and level beyond them."""
    count, is_known = values.shape[1], values.isfinite()
    frames = torch.arange(count, device=values.device).view(-1, 1, 1).expand_as(values)
    before = frames.where(is_known, -1).cummax(dim=1).values
    after = frames.where(is_known, count).flip(1).cummin(dim=1).values.flip(1)
    before, after = before.where(before >= 0, after), after.where(after < count, before)
    first, second = (values.gather(1, each.clamp(0, count - 1)) for each in (before, after))
    return first.lerp(second, (frames - before) / (after - before).clamp(min=1))


def _by_object(values: Tensor) -> Tensor:
    return values.transpose(1, 2).flatten(2)


class Planner(nn.Module):
    def __init__(
        self, shape: PlannerShape, vocabulary: Vocabulary, frames: int, channels: int
    ) -> None:
        super().__init__()
        width = shape.width
        self.words = Words(vocabulary, width)
        nn.init.zeros_(self.words.weight)
        self.node_in = perceptron(14 * frames + 3, 2 * width, width)
        self.edge_in = perceptron((len(vocabulary.relations) + 8) * frames, 2 * width, width)
        self.layers = nn.ModuleList(
            TripletConvolution(width, 2 * width) for _ in range(shape.layers)
        )
        self.out = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * frames))
        self.locator = Locator(vocabulary, channels, _LOCATOR_WIDTH)
        self.diffusion = Diffusion(_STEPS)
        mark_matrices(self.node_in, self.edge_in, self.layers, self.locator, convolutions=True)

    def _predictor(self, windows: Windows) -> Predict:
        """Every pair of objects is linked, since unrelated ones must also keep out of the way."""
        exists = windows.words[..., 0] > 0
        is_itself = torch.eye(exists.shape[1], dtype=torch.bool, device=exists.device)
        is_related = windows.relations.any(dim=4).any(dim=1)
        is_linked = exists[:, None] & exists[:, :, None] & (~is_itself | is_related)
        window, subject, other = is_linked.nonzero().unbind(1)
        row = exists.flatten().cumsum(0).view_as(exists) - 1
        ends = torch.stack([row[window, subject], row[window, other]])
        relations = windows.relations[window, :, subject, other].flatten(1)
        given = bridged(windows.boxes)
        flags = torch.stack([windows.boxes[..., 0].isfinite(), windows.visible], dim=3)
        known = _by_object(torch.cat([_as_paths(given).nan_to_num(), flags], dim=3))[exists]
        given_places = _by_object(_PLACE_SCALE * _centred(given).nan_to_num())[exists]
        words = self.words(windows.words)[exists]

        def predict(noisy: Tensor, steps: Tensor) -> Tensor:
            share = self.diffusion.signal_share(steps)[:, None]
            level = torch.cat([share.sqrt(), (1 - share).sqrt(), (1 - share).log() / 4], dim=1)
            places = _by_object(_PLACE_SCALE * _centred(_as_boxes(noisy)))[exists]
            inputs = [_by_object(noisy)[exists], places, known, level[exists.nonzero()[:, 0]]]
            nodes = words + self.node_in(torch.cat(inputs, dim=1))
            offsets = [each[ends[0]] - each[ends[1]] for each in (places, given_places)]
            edges = self.edge_in(torch.cat([relations, *offsets], dim=1))
            for layer in self.layers:
                nodes, edges = layer(nodes, edges, ends)
            return self.out(nodes)[row].unflatten(2, (-1, 4)).transpose(1, 2)  # type: ignore[no-any-return]

        return predict

    def losses(self, is_given: Tensor, latents: Tensor, **parts: Tensor) -> dict[str, Tensor]:
        """`is_given` marks the boxes shown to it. `latents` are some windows' first frames."""
        windows = Windows(**parts)
        shown = windows._replace(boxes=windows.boxes.where(is_given[..., None], torch.nan))
        paths = _as_paths(bridged(windows.boxes))
        errors, _ = self.diffusion.errors(
            self._predictor(shown), paths.nan_to_num(), weighted=False
        )
        first = windows.boxes[: len(latents), 0]
        misses = (self.locator(windows.words[: len(latents)], latents) - first.nan_to_num()).abs()
        return {"paths": _mean_where(errors, paths), "locating": _mean_where(misses, first)}

    def plan(self, windows: Windows, noise: Tensor) -> Tensor:
        """A box for each visible object and frame, passing through those that are given.

        With several noises for each window, the plan whose boxes overlap least is kept.
        """
        rows = torch.arange(len(noise), device=noise.device).view(-1, len(windows.words))
        windows = Windows(*(each[rows.flatten() % rows.shape[1]] for each in windows))
        paths = self.diffusion.sampled(
            self._predictor(windows), _TEMPERATURE * noise, _SAMPLING_STEPS
        )
        boxes = _as_boxes(paths)
        boxes += bridged(windows.boxes - boxes).nan_to_num()
        boxes = boxes.where(windows.visible[..., None], torch.nan)
        return boxes[rows.gather(0, _overlaps(boxes)[rows].argmin(dim=0, keepdim=True))[0]]


def _overlaps(boxes: Tensor) -> Tensor:
    first, second = boxes[:, :, :, None], boxes[:, :, None]
    sides = first[..., 2:].minimum(second[..., 2:]) - first[..., :2].maximum(second[..., :2])
    return sides.relu().prod(dim=4).nan_to_num().triu(1).sum(dim=(1, 2, 3))


def _mean_where(errors: Tensor, known: Tensor) -> Tensor:
    return (errors * known.isfinite()).sum() / known.isfinite().sum().clamp(min=1)
