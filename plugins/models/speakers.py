"""`--arch ecapa`: a speaker encoder, and a direction for each training speaker."""

from dataclasses import dataclass
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel, register_model
from torch import Tensor, nn
from torch.nn import functional

from transmodal.config import field_values
from transmodal.speakers.ecapa import Ecapa
from transmodal.speakers.settings import EcapaShape


@dataclass
class EcapaConfig(FairseqDataclass, EcapaShape):
    pass


@register_model("ecapa", dataclass=EcapaConfig)
class SpeakerClassifier(BaseFairseqModel):
    def __init__(self, shape: EcapaShape, classes: int) -> None:
        super().__init__()
        self.network = Ecapa(shape)
        self.classes = nn.Parameter(0.1 * torch.randn(classes, shape.vector_width))

    @classmethod
    def build_model(cls, cfg: EcapaConfig, task: Any) -> SpeakerClassifier:
        return cls(field_values(EcapaShape, cfg), task.classes)

    def forward(self, waveforms: Tensor) -> Tensor:
        return self.network.directions(waveforms) @ functional.normalize(self.classes, dim=1).T
