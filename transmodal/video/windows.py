"""A run of frames of a graph as arrays, and batches of them as the networks take them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from transmodal.video.graphs import Graph
from transmodal.video.vocabulary import Vocabulary


class Window(NamedTuple):
    words: NDArray[np.int64]  # [object, word], from 1.
    relations: NDArray[np.bool_]  # [frame, subject, object, relation]
    visible: NDArray[np.bool_]  # [frame, object]
    boxes: NDArray[np.float32]  # [frame, object, 4], NaN where not known.

    @classmethod
    def of(cls, graph: Graph, vocabulary: Vocabulary, start: int, length: int) -> Window:
        count, frames = len(graph.objects), np.arange(start, start + length)
        ids = [
            [1 + vocabulary.words.index(word) for word in each.split()] for each in graph.objects
        ]
        relations = np.zeros((length, count, count, len(vocabulary.relations)), bool)
        visible = np.zeros((length, count), bool)
        current = np.searchsorted([each.frame for each in graph.scenes], frames, "right") - 1
        for index in np.unique(current):
            scene, rows = graph.scenes[index], current == index
            visible[rows] = [each in scene.visible for each in range(count)]
            for subject, relation, other in scene.triplets:
                relations[rows, subject, other, vocabulary.relations.index(relation)] = True
        boxes = np.full((length, count, 4), np.nan, np.float32)
        for index, own in graph.boxes.items():
            for side, values in enumerate(zip(*own.values(), strict=True)):
                boxes[:, index, side] = np.interp(frames, list(own), values, np.nan, np.nan)
        boxes[~visible] = np.nan
        return cls(_stacked(list(map(np.array, ids)), 0), relations, visible, boxes)


def _stacked(arrays: Sequence[NDArray[Any]], fill: float) -> NDArray[Any]:
    shape = np.max([each.shape for each in arrays], axis=0)
    stack = np.full((len(arrays), *shape), fill, arrays[0].dtype)
    for row, each in zip(stack, arrays, strict=True):
        row[tuple(map(slice, each.shape))] = each
    return stack


class Windows(NamedTuple):
    """As in `Window`, with a batch axis first. Padding objects have no words."""

    words: Tensor
    relations: Tensor
    visible: Tensor
    boxes: Tensor

    @classmethod
    def of(cls, windows: Sequence[Window], device: torch.device | None = None) -> Windows:
        parts = zip(zip(*windows, strict=True), (0, 0, 0, np.nan), strict=True)
        return cls(*(torch.as_tensor(_stacked(*each), device=device) for each in parts))
