"""`--criterion spectral_loss`. Only fairseq's commands import this module."""

from typing import Any

from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from plugins.criterions.named_losses import NamedLosses  # By fairseq's name for the user directory.


@register_criterion("spectral_loss", dataclass=FairseqDataclass)
class SpectralLoss(NamedLosses):
    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        predicted, real, duration = model(**inputs)
        convergence = (predicted.exp() - real.exp()).norm() / real.exp().norm()
        level = (predicted - real).abs().mean()
        return {"level": level, "convergence": convergence, "duration": duration}
