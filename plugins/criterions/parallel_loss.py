"""`--criterion parallel_loss`, for the decoders `cmlm` and `ctc`."""

from dataclasses import dataclass
from typing import Any

from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from .named_losses import NamedLosses


@dataclass
class ParallelLossConfig(FairseqDataclass):
    label_smoothing: float = 0.0


@register_criterion("parallel_loss", dataclass=ParallelLossConfig)
class ParallelLoss(NamedLosses):
    def __init__(self, task: Any, label_smoothing: float) -> None:
        super().__init__(task)
        self._label_smoothing = label_smoothing

    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        losses: dict[str, Tensor] = model(**inputs, label_smoothing=self._label_smoothing)
        return losses
