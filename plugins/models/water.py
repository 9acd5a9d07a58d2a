"""`--arch noise_mlp`."""

from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel, register_model
from torch import Tensor

from transmodal.water.noise import NoiseSettings
from transmodal.water.noise_network import NoiseNetwork


@dataclass
class NoiseMlpConfig(FairseqDataclass):
    width: int = NoiseSettings.width


@register_model("noise_mlp", dataclass=NoiseMlpConfig)
class NoiseMlpModel(BaseFairseqModel):
    def __init__(self, network: NoiseNetwork) -> None:
        super().__init__()
        self.network = network

    @classmethod
    def build_model(cls, cfg: NoiseMlpConfig, task: Any) -> NoiseMlpModel:
        return cls(NoiseNetwork(task.examples["features"].shape[1], cfg.width))

    def forward(self, features: Tensor) -> Tensor:
        predicted: Tensor = self.network(features)
        return predicted
