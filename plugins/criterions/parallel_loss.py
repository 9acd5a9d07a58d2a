"""`--criterion parallel_loss`, for the decoders `cmlm` and `ctc`."""

from dataclasses import dataclass, field
from typing import Any

from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from transmodal.speech.parallel import Objective

from .named_losses import NamedLosses


@dataclass
class ParallelLossConfig(FairseqDataclass):
    label_smoothing: float = 0.0
    bigrams_after: int = field(
        default=10**9, metadata={"help": "ctc: match bigrams from this update"}
    )


@register_criterion("parallel_loss", dataclass=ParallelLossConfig)
class ParallelLoss(NamedLosses):
    def __init__(self, task: Any, label_smoothing: float, bigrams_after: int) -> None:
        super().__init__(task)
        self._label_smoothing, self._bigrams_after = label_smoothing, bigrams_after

    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        # Validation keeps to the likelihood, so that its curve has one meaning.
        late = model.training and model.num_updates >= self._bigrams_after
        losses: dict[str, Tensor] = model(
            **inputs, objective=Objective(self._label_smoothing, late)
        )
        return losses
