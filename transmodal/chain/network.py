"""The four components, and how loops through them turn any data into lessons."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from transmodal.chain.settings import COMPONENTS, ChainShape, Loop
from transmodal.chain.synthesiser import Synthesiser
from transmodal.chain.vision import Retriever, Vision, new_resnet
from transmodal.chain.writers import Captioner, Recogniser
from transmodal.nn.muon import mark_matrices
from transmodal.tokens import Tokens

_CAPTION_TEMPERATURE = 0.8  # The likeliest captions are all worded alike.


@dataclass
class Example:
    """On its way along a loop."""

    loop: int
    had: dict[str, Any]  # The first of each modality, which is the nearest to real data.
    latest: Any
    confidence: float = 0.0


def new_component(
    name: str,
    shape: ChainShape,
    characters: Tokens,
    words: Tokens,
    resnet: dict[str, Any] | None = None,
) -> nn.Module:
    if name in ("asr", "tts"):
        return (Recogniser if name == "asr" else Synthesiser)(shape, characters)
    vision = Vision(new_resnet(shape, resnet), shape.text_units)
    return (Captioner if name == "captioner" else Retriever)(shape, words, vision)


class ChainNetwork(nn.ModuleDict):
    def __init__(
        self,
        shape: ChainShape,
        characters: Tokens,
        words: Tokens,
    ) -> None:
        super().__init__(
            {name: new_component(name, shape, characters, words) for name in COMPONENTS}
        )
        mark_matrices(self, convolutions=True)
        for name, weight in self.named_parameters():
            if (
                "weight_ih" in name
                or "weight_hh" in name
                or (weight.dim() == 3 and len(weight) > 8)
            ):
                weight.orthogonal_updates = True  # type: ignore[attr-defined]

    def part(self, name: str) -> Any:
        return self[name]

    @torch.no_grad()
    def _travel(
        self, examples: Sequence[Example], loops: Sequence[Loop], pool: Sequence[Tensor]
    ) -> None:
        """Up to each loop's last component. Examples that meet at one go through it together."""
        was_training, options = (
            self.training,
            {"captioner": (1, _CAPTION_TEMPERATURE), "retriever": (pool,)},
        )
        self.eval()
        for depth in range(max(len(each.path) for each in loops) - 1):
            waiting = defaultdict(list)
            for each in examples:
                if depth < len(path := loops[each.loop].path) - 1 and each.confidence > -math.inf:
                    waiting[path[depth]].append(each)
            for name, own in waiting.items():
                given = self.part(name).give([each.latest for each in own], *options.get(name, ()))
                for each, output, confidence in zip(own, *given, strict=True):
                    each.had.setdefault(COMPONENTS[name][1], output)
                    each.latest, each.confidence = output, each.confidence + confidence
        self.train(was_training)

    def losses(
        self,
        loops: Sequence[Loop],
        drawn: Sequence[Sequence[dict[str, Any]]],
        pool: Sequence[Tensor],
    ) -> dict[str, Tensor]:
        """`drawn` has each loop's data by modality. The retriever chooses among `pool`."""
        by_loop = [
            [Example(index, dict(each), each[COMPONENTS[loop.path[0]][0]]) for each in own]
            for index, (loop, own) in enumerate(zip(loops, drawn, strict=True))
        ]
        self._travel([each for own in by_loop for each in own], loops, pool)
        lessons: dict[str, list[tuple[Example, float]]] = defaultdict(list)
        for loop, own in zip(loops, by_loop, strict=True):
            best = sorted(own, key=lambda each: -each.confidence)[: math.ceil(loop.keep * len(own))]
            lessons[loop.path[-1]] += [
                (each, loop.weight / len(best)) for each in best if each.confidence > -math.inf
            ]
        losses = {}
        for name, (_, gives) in COMPONENTS.items():
            losses[name] = 0 * next(self[name].parameters()).sum()
            if lessons[name]:
                kept, weights = zip(*lessons[name], strict=True)
                errors = self.part(name).errors(
                    [each.latest for each in kept], [each.had[gives] for each in kept]
                )
                losses[name] = errors @ errors.new_tensor(weights)
        return losses
