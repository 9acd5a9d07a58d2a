"""`--arch unit_vae` and `--arch unit_diffusion`."""

from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model

from transmodal.bundle import fill
from transmodal.config import field_values
from transmodal.pickles import network_weights, read_checkpoint
from transmodal.speech.diffnorm.networks import Normaliser, UnitVae
from transmodal.speech.diffnorm.settings import DenoiserShape, VaeShape

from .speech import UnitModel


@dataclass
class UnitVaeConfig(FairseqDataclass, VaeShape):
    pass


@dataclass
class UnitDiffusionConfig(FairseqDataclass, DenoiserShape):
    vae: str = field(default="", metadata={"help": "a checkpoint of --arch unit_vae"})


def _vae(cfg: Any, task: Any) -> UnitVae:
    count, width = task.corpus.centroids().shape
    return UnitVae(field_values(VaeShape, cfg), width, count)


@register_model("unit_vae", dataclass=UnitVaeConfig)
class UnitVaeModel(UnitModel):
    @classmethod
    def build_model(cls, cfg: UnitVaeConfig, task: Any) -> UnitVaeModel:
        return cls(_vae(cfg, task), task.corpus.vocabulary.kind)


@register_model("unit_diffusion", dataclass=UnitDiffusionConfig)
class UnitDiffusionModel(UnitModel):
    @classmethod
    def build_model(cls, cfg: UnitDiffusionConfig, task: Any) -> UnitDiffusionModel:
        checkpoint = read_checkpoint(Path(cfg.vae))
        vae = _vae(SimpleNamespace(**checkpoint["cfg"]["model"]), task)
        fill(vae, network_weights(checkpoint), Path(cfg.vae))
        normaliser = Normaliser(field_values(DenoiserShape, cfg), vae)
        return cls(normaliser, task.corpus.vocabulary.kind)
