"""`--arch av_hubert_encoder` and `--arch cluster_lstm`."""

from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model

from transmodal.config import field_values
from transmodal.lips.clusters.avhubert import AvHubert
from transmodal.lips.clusters.settings import AvHubertShape, LstmShape
from transmodal.lips.clusters.translator import ClusterTranslator

from .lips import LossesModel


@dataclass
class AvHubertConfig(FairseqDataclass, AvHubertShape):
    pass


@register_model("av_hubert_encoder", dataclass=AvHubertConfig)
class AvHubertModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: AvHubertConfig, task: Any) -> AvHubertModel:
        task.crop = cfg.crop
        return cls(AvHubert(field_values(AvHubertShape, cfg), task.corpus.count))


@dataclass
class ClusterLstmConfig(FairseqDataclass, LstmShape):
    pass


@register_model("cluster_lstm", dataclass=ClusterLstmConfig)
class ClusterLstmModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: ClusterLstmConfig, task: Any) -> ClusterLstmModel:
        shape, corpus = field_values(LstmShape, cfg), task.corpus
        return cls(ClusterTranslator(shape, corpus.count, len(corpus.tokens)))
