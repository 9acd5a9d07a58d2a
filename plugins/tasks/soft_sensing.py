"""`--task soft_sensing`: present probe readings to the residuals that a target's trend leaves."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import FairseqTask, register_task
from omegaconf import II, MISSING
from torch import Tensor

from transmodal.bundle import load_tensors

from ..datasets import Collated


@dataclass
class SoftSensingConfig(FairseqDataclass):
    data: str = field(default=MISSING, metadata={"help": "a residuals file of the search stage"})
    train_on_all: bool = field(default=False, metadata={"help": "also on the fold that validates"})
    shuffle_seed: int = II("common.seed")


@register_task("soft_sensing", dataclass=SoftSensingConfig)
class SoftSensingTask(FairseqTask):
    source_dictionary = target_dictionary = None

    def __init__(self, cfg: SoftSensingConfig) -> None:
        super().__init__(cfg)
        self.examples = load_tensors(Path(cfg.data))[0]

    def load_dataset(self, split: str, **_: Any) -> None:
        is_last = self.examples["fold"] == self.examples["fold"].max()
        rows = torch.where(~is_last | self.cfg.train_on_all if split == "train" else is_last)[0]

        def collate(items: list[int], rng: np.random.Generator) -> dict[str, Tensor]:
            names = ("features", "residuals", "weights")
            return {name: self.examples[name][rows[items]].float() for name in names}

        seed = int(self.cfg.shuffle_seed) if split == "train" else None
        self.datasets[split] = Collated([1] * len(rows), collate, seed)
