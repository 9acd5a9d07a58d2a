"""`--task lip_reading`: mouth crops to characters and phonemes. `--task text_modelling`: the LM."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import FairseqTask, register_task
from omegaconf import II, MISSING
from torch import Tensor

from transmodal.config import field_values
from transmodal.lips.lessons import Example, Lessons, distorted
from transmodal.lips.settings import CROP, Distortion, Mix
from transmodal.lips.spelling import Spelling
from transmodal.lips.store import MouthCorpus
from transmodal.lips.talking.store import Faces
from transmodal.nn.sequences import IGNORED

from ..datasets import Collated, padded


def padded_ids(rows: Sequence[Sequence[int]]) -> Tensor:
    return padded([torch.tensor(row, dtype=torch.long) for row in rows], IGNORED)


@dataclass
class ExperimentConfig(FairseqDataclass):
    data: str = field(default=MISSING, metadata={"help": "the experiment's folder"})
    shuffle_seed: int = II("common.seed")


class ExperimentTask(FairseqTask):
    source_dictionary = target_dictionary = None

    def __init__(self, cfg: ExperimentConfig) -> None:
        super().__init__(cfg)
        self.folder = Path(cfg.data)

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.folder / "tokens")

    def seed_for(self, split: str) -> int | None:
        return int(self.cfg.shuffle_seed) if split == "train" else None


@register_task("text_modelling", dataclass=ExperimentConfig)
class TextModellingTask(ExperimentTask):
    def load_dataset(self, split: str, **_: Any) -> None:
        texts = (self.folder / "text" / f"{split}.txt").read_text("utf-8").splitlines()

        def collate(items: list[int], rng: np.random.Generator) -> dict[str, Tensor]:
            return {"tokens": padded_ids([self.spelling.token_ids(texts[each]) for each in items])}

        sizes = [len(text) + 1 for text in texts]
        self.datasets[split] = Collated(sizes, collate, self.seed_for(split))


@dataclass
class LipReadingConfig(ExperimentConfig, Mix, Distortion):
    pass


@register_task("lip_reading", dataclass=LipReadingConfig)
class LipReadingTask(ExperimentTask):
    crop = CROP  # The model says how much of it is needed.

    def load_dataset(self, split: str, **_: Any) -> None:
        corpus = MouthCorpus(self.folder / "mouths", self.folder / "words")
        seed = self.seed_for(split)
        faces = Faces(self.folder / "faces", corpus) if self.cfg.faces else None
        lessons = Lessons(corpus, faces, self.spelling.language, seed or 0)
        examples: list[Example]
        if seed is None:
            examples, distortion = list(map(lessons.whole, corpus.select(split))), Distortion(0)
        else:
            examples = lessons.plan(field_values(Mix, self.cfg))
            distortion = field_values(Distortion, self.cfg)

        def collate(items: list[int], rng: np.random.Generator) -> dict[str, Tensor]:
            batch = [examples[each] for each in items]
            mouths = [distorted(lessons.frames(each), self.crop, distortion, rng) for each in batch]
            return {
                "mouths": padded(mouths),
                "lengths": torch.tensor([each.length for each in batch]),
                "tokens": padded_ids([self.spelling.token_ids(each.text) for each in batch]),
                "phonemes": padded_ids([self.spelling.phoneme_ids(each.text) for each in batch]),
            }

        self.datasets[split] = Collated([each.length for each in examples], collate, seed)
