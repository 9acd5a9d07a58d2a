"""`--arch unit_transformer` and `--arch source_filter_vocoder`."""

from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel, register_model
from torch import Tensor, nn

from transmodal.config import field_values
from transmodal.speech.settings import SourceFilterShape, TranslatorShape
from transmodal.speech.source_filter import SourceFilterVocoder
from transmodal.speech.translator import Translator
from transmodal.units.sequences import UnitKind


class UnitModel(BaseFairseqModel):
    """Wraps a network of the library, and ties its checkpoints to the units it was trained on."""

    def __init__(self, network: nn.Module, kind: UnitKind) -> None:
        super().__init__()
        self.network, self._kind = network, kind

    def forward(self, **inputs: Tensor) -> Any:
        return self.network(**inputs)

    def get_extra_state(self) -> str:
        return self._kind.to_json()

    def set_extra_state(self, state: str) -> None:
        self._kind.require_same(UnitKind.from_json(state), "the checkpoint")


@dataclass
class UnitTransformerConfig(FairseqDataclass, TranslatorShape):
    pass


@register_model("unit_transformer", dataclass=UnitTransformerConfig)
class UnitTransformer(UnitModel):
    @classmethod
    def build_model(cls, cfg: UnitTransformerConfig, task: Any) -> "UnitTransformer":
        vocabulary = task.corpus.vocabulary
        return cls(Translator(field_values(TranslatorShape, cfg), vocabulary), vocabulary.kind)

    def forward(self, **inputs: Tensor) -> Any:
        return self.network(inputs["src_tokens"], inputs["prev_output_tokens"])


@dataclass
class SourceFilterConfig(FairseqDataclass, SourceFilterShape):
    pass


@register_model("source_filter_vocoder", dataclass=SourceFilterConfig)
class SourceFilter(UnitModel):
    @classmethod
    def build_model(cls, cfg: SourceFilterConfig, task: Any) -> "SourceFilter":
        kind = task.corpus.vocabulary.kind
        return cls(SourceFilterVocoder(field_values(SourceFilterShape, cfg), kind), kind)
