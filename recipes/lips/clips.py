"""The stages that the lip recipes start with: from a corpus to mouth crops."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_json
from transmodal.lips.clips import Clip, ClipCorpus, ClipSplits, read_clips, write_clips
from transmodal.lips.text import cleaned
from transmodal.recipes.corpus import CorpusRecipe
from transmodal.stages import Stage

LONGEST_PIECE = 1.25  # That a model reads at once, as a multiple of its longest training clip.


@dataclass
class ClipConfig(Settings):
    seed: int
    corpus: dict[str, Any]
    language: str
    split: ClipSplits
    max_seconds: float
    max_bad_clips: float
    cache: str

    def check(self) -> None:
        self.require_positive("max_seconds")
        self.require_fraction("max_bad_clips")


class ClipRecipe[C: ClipConfig](CorpusRecipe[C]):
    reads = "clips"
    corpus: ClipCorpus

    def data_stage(self, source: list[Any]) -> Stage:
        settings = [source, self.config.split, self.config.language]
        return Stage(
            "data", "list the corpus and split it", self._list, [self.at("data")], settings
        )

    def mouths_stage(self, source: list[Any]) -> Stage:
        settings = [source, self.config.max_seconds, self.config.max_bad_clips]
        summary, outputs = "follow each face and crop its mouth", [self.at("mouths")]
        return Stage("mouths", summary, self._crop, outputs, settings, [self.at("data")])

    def closing_words(self) -> str:
        results = read_json(self.at("results.json"))
        shown = (name for name in results if not name.endswith(("_low", "_high")))
        lines = [f"{name:<36}{results[name]:6.1f}" for name in shown]
        model = shlex.quote(str(self.at("model")))
        read = f"Read: {self.at('report.html').resolve()}"
        return "\n".join(["", *lines, "", read, f"Use:  transmodal lipread CLIP --model {model}"])

    def clips(self) -> list[Clip]:
        return read_clips(self.at("data"))

    def _list(self) -> None:
        source = self.run.corpus or self.run.corpus_name
        clips = [self._cleaned(clip) for clip in self.corpus.clips()]
        if silent := [clip.id for clip in clips if not clip.text]:
            raise InputError(f"{source}: the transcript of {silent[0]} has no words")
        write_clips(self.at("data"), self.config.split.complete(clips, source))

    def _cleaned(self, clip: Clip) -> Clip:
        language = self.config.language
        words = (word._replace(label=cleaned(word.label, language)) for word in clip.words)
        spoken = tuple(word for word in words if word.label)
        return replace(clip, text=cleaned(clip.text, language), words=spoken)

    def _crop(self) -> None:
        from transmodal.lips.store import store_mouths

        config = self.config
        limits = config.max_seconds, config.max_bad_clips
        cache = Path(config.cache) if config.cache else None
        store_mouths(self.clips(), self.at("mouths"), *limits, cache, self.run.jobs)
