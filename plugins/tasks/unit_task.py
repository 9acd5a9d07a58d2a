"""What the tasks over a unit corpus share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import FairseqTask
from omegaconf import II, MISSING

from transmodal.bundle import Bundle
from transmodal.speech.parts import Parts
from transmodal.speech.unit_corpus import UnitCorpus


@dataclass
class UnitTaskConfig(FairseqDataclass):
    data: str = field(default=MISSING, metadata={"help": "the units/ folder of an experiment"})
    init_bundle: str = field(default="", metadata={"help": "start from this bundle's weights"})
    shuffle_seed: int = II("common.seed")


class UnitTask(FairseqTask):
    def __init__(self, cfg: UnitTaskConfig) -> None:
        super().__init__(cfg)
        self.corpus = UnitCorpus(Path(cfg.data))

    def earlier_parts(self) -> Parts:
        parts = Parts(Bundle.open(self.cfg.init_bundle))
        self.corpus.vocabulary.kind.require_same(parts.kind, self.cfg.init_bundle)
        return parts

    def seed_for(self, split: str) -> int | None:
        return int(self.cfg.shuffle_seed) if split == "train" else None

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        model = super().build_model(cfg, from_checkpoint)
        if not from_checkpoint:
            self.initialise(model.network)
        return model

    def initialise(self, network: Any) -> None:
        """Set the weights that a new run starts from."""
        raise NotImplementedError
