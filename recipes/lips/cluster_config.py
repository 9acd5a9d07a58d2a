"""The keys of conf/clusters/*.yaml."""

from dataclasses import dataclass

from transmodal.config import Settings
from transmodal.lips.clusters.settings import AvHubertShape, EncoderSettings, LstmShape
from transmodal.lips.settings import Distortion, SearchSettings
from transmodal.recipes.lips.clips import ClipConfig
from transmodal.recipes.training import TrainingSettings


@dataclass
class Pretraining(Settings):
    teacher: EncoderSettings
    labels: int
    window: int
    distortion: Distortion
    model: AvHubertShape
    training: TrainingSettings

    def check(self) -> None:
        self.require_positive("labels", "window")


@dataclass
class Noise:
    __pydantic_config__ = Settings.__pydantic_config__  # But decibels may be negative.

    snr: float


@dataclass
class ClustersConfig(ClipConfig):
    encoder: EncoderSettings
    clusters: int
    max_frames: int
    pretraining: Pretraining
    noise: Noise
    substitution: float
    translator: LstmShape
    training: TrainingSettings
    search: SearchSettings

    def check(self) -> None:
        super().check()
        self.require_positive("clusters", "max_frames")
        self.require_fraction("substitution")
        if self.training.optimizer == "muon":
            raise ValueError("training.optimizer must be adam or adamw")

    @property
    def names_encoder(self) -> bool:
        """Otherwise the corpus's own IDs are used, or else an AV-HuBERT is pre-trained on it."""
        return self.encoder.kind != "avhubert" or bool(self.encoder.model)
