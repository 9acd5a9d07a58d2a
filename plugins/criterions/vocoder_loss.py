"""`--criterion vocoder_loss` for a vocoder that computes its own losses, and `gan_vocoder_loss`."""

from dataclasses import dataclass
from typing import Any

from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from transmodal.speech.adversaries import MEL_WEIGHT, Adversaries, mel_loss
from transmodal.speech.settings import AdversarySettings

from .named_losses import NamedLosses


@register_criterion("vocoder_loss", dataclass=FairseqDataclass)
class VocoderLoss(NamedLosses):
    pass


@dataclass
class GanConfig(FairseqDataclass, AdversarySettings):
    pass


@register_criterion("gan_vocoder_loss", dataclass=GanConfig)
class GanVocoderLoss(NamedLosses):
    """Owns the discriminators, so fairseq optimises and saves them, and no bundle holds them."""

    # They move with the opponent, so they would make `loss` useless for following progress.
    left_out_of_total = ("discriminator", "adversarial", "features")

    def __init__(self, task: Any, discriminator_width: int, mel_only_updates: int) -> None:
        super().__init__(task)
        self.adversaries = Adversaries(discriminator_width)
        self._mel_only_updates = mel_only_updates

    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        fake, real, duration_loss = model(**inputs)
        losses = {"mel": MEL_WEIGHT * mel_loss(fake, real), "duration": duration_loss}
        if model.training and model.num_updates >= self._mel_only_updates:
            losses |= self.adversaries(fake, real)
        return losses
