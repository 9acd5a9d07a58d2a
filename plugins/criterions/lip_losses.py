"""`--criterion character_phoneme`: CTC and attention on both branches of a lip reader."""

from dataclasses import dataclass
from typing import Any

from fairseq.criterions import register_criterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from transmodal.config import field_values
from transmodal.lips.settings import LossWeights

from .named_losses import NamedLosses


@dataclass
class CharacterPhonemeConfig(FairseqDataclass, LossWeights):
    pass


@register_criterion("character_phoneme", dataclass=CharacterPhonemeConfig)
class CharacterPhonemeLoss(NamedLosses):
    def __init__(self, cfg: CharacterPhonemeConfig, task: Any) -> None:
        super().__init__(task)
        self._weights = field_values(LossWeights, cfg)

    def losses(self, model: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        losses: dict[str, Tensor] = model(**inputs, weights=self._weights)
        return losses
