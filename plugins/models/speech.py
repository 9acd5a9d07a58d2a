"""`--arch unit_transformer`, and the vocoders."""

from dataclasses import dataclass, make_dataclass
from typing import Any, ClassVar

from fairseq.dataclass import FairseqDataclass
from fairseq.models import MODEL_REGISTRY, BaseFairseqModel, register_model
from torch import Tensor, nn

from transmodal import registry
from transmodal.config import field_values
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.sources import source_width
from transmodal.speech.translators import build_translator
from transmodal.speech.vocoder import Vocoder
from transmodal.units.sequences import UnitKind


class UnitModel(BaseFairseqModel):
    """Wraps a network of the library, and ties its checkpoints to the units it was trained on."""

    num_updates = 0

    def __init__(self, network: nn.Module, kind: UnitKind) -> None:
        super().__init__()
        self.network, self._kind = network, kind

    def forward(self, **inputs: Tensor) -> Any:
        return self.network(**inputs)

    def set_num_updates(self, num_updates: int) -> None:
        self.num_updates = num_updates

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
    def build_model(cls, cfg: UnitTransformerConfig, task: Any) -> UnitTransformer:
        vocabulary = task.lessons.vocabulary
        shape = field_values(TranslatorShape, cfg)
        shape.source_width = source_width(shape.source, task.corpus.centroids())
        return cls(build_translator(shape, vocabulary), vocabulary.kind)

    def forward(self, **inputs: Any) -> Any:
        if "objective" in inputs:  # A parallel decoder computes its own losses.
            return self.network(inputs["source"], inputs["whole_target"], inputs["objective"])
        return self.network(inputs["source"], inputs["prev_output_tokens"])


class VocoderModel(UnitModel):
    vocoder_class: ClassVar[type[Vocoder]]

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> VocoderModel:
        kind, shape = task.corpus.vocabulary.kind, field_values(cls.vocoder_class.Shape, cfg)
        return cls(cls.vocoder_class(shape, kind, task.voices.width), kind)


def register_vocoder(vocoder_class: type[Vocoder]) -> None:
    """Offer a vocoder as its `fairseq_arch`, with the fields of its `Shape` as options."""
    name = vocoder_class.__name__
    config = make_dataclass(f"{name}Config", [], bases=(FairseqDataclass, vocoder_class.Shape))
    model = type(f"{name}Model", (VocoderModel,), {"vocoder_class": vocoder_class})
    register_model(vocoder_class.fairseq_arch, dataclass=config)(model)


for _name in registry.names("vocoders"):
    # A package may have registered a fairseq model of its own for it.
    if (_class := registry.get("vocoders", _name)).fairseq_arch not in MODEL_REGISTRY:
        register_vocoder(_class)
