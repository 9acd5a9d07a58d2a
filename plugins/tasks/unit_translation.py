"""`--task unit_translation`: every pair of a unit corpus, in both directions."""

from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.tasks import register_task

from transmodal.config import field_values
from transmodal.errors import InputError
from transmodal.speech.audio_corpus import Link
from transmodal.speech.corruption import Corruption
from transmodal.speech.settings import CorruptionSettings
from transmodal.speech.translator import Translator
from transmodal.speech.unit_corpus import UnitCorpus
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


class UnitPairs(ShuffledBySize):
    def __init__(self, corpus: UnitCorpus, directions: list[list[Link]], seed: int | None) -> None:
        self._corpus, self._links = corpus, [link for links in directions for link in links]
        self._versions = 1 if seed is None else 1 + corpus.perturbed_copies
        sizes = [
            2 + max(corpus.length(link.source), corpus.length(link.target)) for link in self._links
        ]
        super().__init__(
            sizes, [group for group, links in enumerate(directions) for _ in links], seed
        )

    def __getitem__(self, index: int) -> tuple[int, list[int], list[int]]:
        link, copy = self._links[index], (index + self.epoch) % self._versions
        vocabulary = self._corpus.vocabulary
        source = vocabulary.tokens(*self._sentence(link.source, copy))
        return int(index), source, vocabulary.target_tokens(*self._sentence(link.target, 0))

    def _sentence(self, utterance: int, copy: int) -> tuple[list[int], str]:
        language = self._corpus.audio.utterances[utterance].language
        return self._corpus.units(utterance, copy).tolist(), language

    def collater(self, samples: list[tuple[int, list[int], list[int]]]) -> dict[str, Any]:
        if not samples:
            return {}
        ids, sources, targets = zip(*samples, strict=True)
        return {
            "id": torch.tensor(ids),
            "nsentences": len(ids),
            "ntokens": sum(len(tokens) - 1 for tokens in targets),
            "net_input": {
                "src_tokens": padded(sources, PAD),
                "prev_output_tokens": padded([tokens[:-1] for tokens in targets], PAD),
            },
            "target": padded([tokens[1:] for tokens in targets], PAD),
        }


@register_task("unit_translation", dataclass=UnitTranslationConfig)
class UnitTranslationTask(UnitTask):
    def __init__(self, cfg: UnitTranslationConfig) -> None:
        super().__init__(cfg)
        vocabulary = self.corpus.vocabulary
        self._corruption = Corruption(
            field_values(CorruptionSettings, cfg), vocabulary, self.corpus.centroids()
        )
        self._dictionary = Dictionary()
        for symbol in vocabulary.symbols():
            self._dictionary.add_symbol(symbol)

    @property
    def target_dictionary(self) -> Dictionary:
        return self._dictionary

    source_dictionary = target_dictionary

    def load_dataset(self, split: str, **_: Any) -> None:
        directions = [
            links
            for (source, target), links in self.corpus.audio.directions(split).items()
            if self.cfg.source_lang in ("", source) and self.cfg.target_lang in ("", target)
        ]
        if not directions:
            raise InputError(f"{self.cfg.data}: has no {split} pairs in those languages")
        self.datasets[split] = UnitPairs(self.corpus, directions, self.seed_for(split))

    def initialise(self, network: Translator) -> None:
        if self.cfg.init_bundle and self.earlier_parts().description.translator:
            network.start_from(self.earlier_parts().translator())
        else:
            network.start_from_codebook(self.corpus.centroids())

    def train_step(self, sample: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        # Here, not in the dataset: fairseq seeds each update, so resuming draws the same noise.
        clean = sample["net_input"]
        noisy = {
            "src_tokens": self._corruption.source(clean["src_tokens"]),
            "prev_output_tokens": self._corruption.history(clean["prev_output_tokens"]),
        }
        return super().train_step(sample | {"net_input": noisy}, *args, **kwargs)

    def build_generator(self, models: list[Any], args: Any, **_: Any) -> Generator:
        return Generator(models, args)
