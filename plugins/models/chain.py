"""`--arch multimodal_chain`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model

from transmodal.bundle import fill, load_tensors
from transmodal.chain.network import ChainNetwork
from transmodal.chain.settings import ChainShape
from transmodal.config import field_values

from .lips import LossesModel


@dataclass
class ChainModelConfig(FairseqDataclass, ChainShape):
    init_weights: str = field(default="", metadata={"help": "an earlier step's safetensors"})


@register_model("multimodal_chain", dataclass=ChainModelConfig)
class ChainModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: ChainModelConfig, task: Any) -> ChainModel:
        data = task.partitions
        network = ChainNetwork(field_values(ChainShape, cfg), data.characters, data.words)
        if cfg.init_weights:
            fill(network, load_tensors(Path(cfg.init_weights))[0], cfg.init_weights)
        return cls(network)
