"""`--arch lip_conformer` and `--arch text_transformer`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import BaseFairseqModel, register_model

from transmodal.bundle import Bundle, fill, load_tensors
from transmodal.config import field_values
from transmodal.lips.decoders import LanguageModel
from transmodal.lips.network import LipNetwork
from transmodal.lips.settings import LanguageModelShape, ReaderShape


class LossesModel(BaseFairseqModel):
    """Wraps a network of the library that has a method `losses`."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, **inputs: Any) -> Any:
        return self.network.losses(**inputs)


@dataclass
class LipConformerConfig(FairseqDataclass, ReaderShape):
    init_weights: str = field(default="", metadata={"help": "an earlier phase's safetensors"})
    init_bundle: str = field(default="", metadata={"help": "start from this bundle's weights"})


@register_model("lip_conformer", dataclass=LipConformerConfig)
class LipConformerModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: LipConformerConfig, task: Any) -> LipConformerModel:
        shape, spelling = field_values(ReaderShape, cfg), task.spelling
        network = LipNetwork(shape, len(spelling.tokens), len(spelling.phonemes))
        task.crop = shape.crop
        if cfg.init_weights:
            fill(network, load_tensors(Path(cfg.init_weights))[0], cfg.init_weights)
        elif cfg.init_bundle:
            from transmodal.lips.parts import start_from

            start_from(Bundle.open(cfg.init_bundle), network, spelling.tokens)
        return cls(network)


@dataclass
class TextTransformerConfig(FairseqDataclass, LanguageModelShape):
    pass


@register_model("text_transformer", dataclass=TextTransformerConfig)
class TextTransformerModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: TextTransformerConfig, task: Any) -> TextTransformerModel:
        return cls(LanguageModel(field_values(LanguageModelShape, cfg), len(task.spelling.tokens)))
