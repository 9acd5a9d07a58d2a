"""`--task unit_translation`: every pair of a unit corpus, in both directions."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.tasks import register_task
from torch import Tensor

from transmodal.config import field_values
from transmodal.errors import InputError
from transmodal.speech.audio_corpus import Link
from transmodal.speech.corruption import Corruption
from transmodal.speech.lessons import Lessons
from transmodal.speech.network import UnitNetwork
from transmodal.speech.settings import CorruptionSettings
from transmodal.speech.translators import padded_sources
from transmodal.speech.vocabulary import PAD

from ..datasets import ShuffledBySize, padded
from ..generator import Generator
from .unit_task import UnitTask, UnitTaskConfig


@dataclass
class UnitTranslationConfig(UnitTaskConfig, CorruptionSettings):
    source_lang: str = field(
        default="", metadata={"help": "use only directions from this language"}
    )
    target_lang: str = field(
        default="", metadata={"help": "use only directions into this language"}
    )
    lessons: str = field(default="", metadata={"help": "a folder of pieces and source frames"})
    normalised: str = field(default="", metadata={"help": "a folder of DiffNorm's target units"})
    distilled: bool = field(default=False, metadata={"help": "train on the teacher's units in it"})
    splices: int = field(default=0, metadata={"help": "rounds of new sources that it translated"})


class UnitPairs(ShuffledBySize):
    def __init__(
        self, lessons: Lessons, links: dict[int, Link], seed: int | None, taught_links: int
    ) -> None:
        """With `taught_links`, targets are the teacher's, and places past that many are splices."""
        self._lessons, self._links, self._taught_links = lessons, list(links.items()), taught_links
        corpus, ends = lessons.corpus, [(link.source, link.target) for link in links.values()]
        self._versions = 1 if seed is None else 1 + corpus.perturbed_copies
        sizes = [2 + max(map(corpus.length, both)) for both in ends]
        groups: dict[object, int] = {}
        directions = (tuple(map(lessons.language, both)) for both in ends)
        super().__init__(sizes, [groups.setdefault(each, len(groups)) for each in directions], seed)

    def __getitem__(self, index: int) -> tuple[int, Tensor, list[int]]:
        lessons, (place, link) = self._lessons, self._links[index]
        units = lessons.taught_units(place) if self._taught_links else lessons.target(link.target)
        target = lessons.vocabulary.target_tokens(units, lessons.language(link.target))
        if 0 < self._taught_links <= place:
            return int(index), lessons.spliced_source(place), target
        version = (index + self.epoch) % self._versions
        return int(index), lessons.source(link.source, version), target

    def collater(self, samples: list[tuple[int, Tensor, list[int]]]) -> dict[str, Any]:
        if not samples:
            return {}
        ids, sources, targets = zip(*samples, strict=True)
        return {
            "id": torch.tensor(ids),
            "nsentences": len(ids),
            "ntokens": sum(len(tokens) - 1 for tokens in targets),
            "net_input": {
                # fairseq-generate would print `src_tokens` as words.
                "source": padded_sources(sources),
                "prev_output_tokens": padded([tokens[:-1] for tokens in targets], PAD),
                "whole_target": padded(targets, PAD),
            },
            "target": padded([tokens[1:] for tokens in targets], PAD),
        }


@register_task("unit_translation", dataclass=UnitTranslationConfig)
class UnitTranslationTask(UnitTask):
    def __init__(self, cfg: UnitTranslationConfig) -> None:
        super().__init__(cfg)
        folders = (Path(each) if each else None for each in (cfg.lessons, cfg.normalised))
        self.lessons = Lessons(self.corpus, *folders)
        vocabulary = self.lessons.vocabulary
        self._corruption = Corruption(
            field_values(CorruptionSettings, cfg), vocabulary, self.corpus.centroids()
        )
        self._dictionary = Dictionary()
        for symbol in vocabulary.symbols():
            self._dictionary.add_symbol(symbol)

    @property
    def target_dictionary(self) -> Dictionary:
        return self._dictionary

    source_dictionary = None

    def load_dataset(self, split: str, **_: Any) -> None:
        distilled = self.cfg.distilled and split == "train"
        every = self.lessons.links(split, self.cfg.target_lang)
        links = {
            place: link
            for place, link in enumerate(every * (1 + self.cfg.splices * distilled))
            if self.cfg.source_lang in ("", self.lessons.language(link.source))
        }
        if not links:
            raise InputError(f"{self.cfg.data}: has no {split} pairs in those languages")
        taught_links = len(every) * distilled
        self.datasets[split] = UnitPairs(self.lessons, links, self.seed_for(split), taught_links)

    def initialise(self, network: UnitNetwork) -> None:
        if self.cfg.init_bundle and self.earlier_parts().description.translator:
            network.start_from(self.earlier_parts().translator())
        else:
            network.start_from_codebook(self.corpus.centroids())

    def train_step(self, sample: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        # Here, not in the dataset: fairseq seeds each update, so resuming draws the same noise.
        clean = sample["net_input"]
        noisy = {
            "source": self._corruption.source(clean["source"]),
            "prev_output_tokens": self._corruption.history(clean["prev_output_tokens"]),
        }
        return super().train_step(sample | {"net_input": clean | noisy}, *args, **kwargs)

    def build_generator(self, models: list[Any], args: Any, **_: Any) -> Generator:
        return Generator(models, args)
