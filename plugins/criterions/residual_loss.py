"""`--criterion residual_loss`: the soft sensor's weighted absolute error."""

from typing import Any

from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from transmodal.water.noise_network import residual_loss

from .named_losses import NamedLosses


@register_criterion("residual_loss", dataclass=FairseqDataclass)
class ResidualLoss(NamedLosses):
    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        predicted = model(inputs["features"])
        return {"residual": residual_loss(predicted, inputs["residuals"], inputs["weights"])}
