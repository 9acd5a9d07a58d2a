"""`--task multimodal_chain`: trains the four components on the loops that `--loops` declares."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import FairseqTask, register_task
from omegaconf import II, MISSING

from transmodal.chain.partitions import Partitions
from transmodal.chain.settings import COMPONENTS, Loop
from transmodal.config import validate

from ..datasets import Collated


@dataclass
class ChainConfig(FairseqDataclass):
    data: str = field(default=MISSING, metadata={"help": "the folder of partitions"})
    loops: str = field(default=MISSING, metadata={"help": "a JSON file with a list of loops"})
    pool_size: int = field(
        default=128, metadata={"help": "images that the retriever chooses among"}
    )
    shuffle_seed: int = II("common.seed")


@register_task("multimodal_chain", dataclass=ChainConfig)
class ChainTask(FairseqTask):
    source_dictionary = target_dictionary = None

    def __init__(self, cfg: ChainConfig) -> None:
        super().__init__(cfg)
        self.partitions = Partitions(Path(cfg.data))
        declared = validate(list[Loop], json.loads(Path(cfg.loops).read_bytes()), cfg.loops)
        self.loops = [
            each for each in declared if each.weight and self.partitions.counts[each.data]
        ]

    def load_dataset(self, split: str, **_: Any) -> None:
        if split == "train":  # An item stands for a whole draw from every loop.
            self.datasets[split] = Collated([1] * 1000, self._draw, int(self.cfg.shuffle_seed))
            return
        alone = [Loop("paired", [name]) for name in COMPONENTS]

        def collate(items: list[int], rng: np.random.Generator) -> dict[str, Any]:
            examples = [self.partitions.example(split, each) for each in items]
            return {"loops": alone, "drawn": [examples] * len(alone), "pool": []}

        self.datasets[split] = Collated([1] * self.partitions.counts[split], collate, None)

    def _draw(self, items: list[int], rng: np.random.Generator) -> dict[str, Any]:
        def rows(partition: str, size: int) -> list[int]:
            count = self.partitions.counts[partition]
            return rng.choice(count, min(size, count), replace=False).tolist()  # type: ignore[no-any-return]

        drawn = [
            [self.partitions.example(each.data, row) for row in rows(each.data, each.size)]
            for each in self.loops
        ]
        pool = []
        if any("retriever" in each.path[:-1] for each in self.loops):
            source = "unpaired_image" if self.partitions.counts["unpaired_image"] else "paired"
            pool = [
                self.partitions.get(source, "image", row)
                for row in rows(source, self.cfg.pool_size)
            ]
        return {"loops": self.loops, "drawn": drawn, "pool": pool}
