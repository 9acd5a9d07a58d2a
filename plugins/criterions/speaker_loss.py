"""`--criterion speaker_loss`: cross-entropy with an additive margin on cosines."""

from typing import Any

from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor
from torch.nn import functional

from .named_losses import NamedLosses

_MARGIN, _SCALE = 0.2, 15


@register_criterion("speaker_loss", dataclass=FairseqDataclass)
class SpeakerLoss(NamedLosses):
    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        cosines, speakers = model(inputs["waveforms"]), inputs["speakers"]
        margins = _MARGIN * functional.one_hot(speakers, cosines.shape[1])
        return {"speaker": functional.cross_entropy(_SCALE * (cosines - margins), speakers)}
