"""The two stages that every speech recipe starts with: from a corpus to decoded recordings."""

from typing import Any

from transmodal.manifest import read_manifest, write_manifest
from transmodal.recipes.corpus import CorpusRecipe
from transmodal.recipes.speech.config import AudioConfig
from transmodal.speech.audio_corpus import store_audio
from transmodal.speech.pairs import Pair, PairCorpus, complete_splits, unpaired
from transmodal.stages import Stage


class AudioRecipe[C: AudioConfig](CorpusRecipe[C]):
    reads = "pairs"
    corpus: PairCorpus

    def prepare_pairs(self, pairs: list[Pair]) -> list[Pair]:
        """What to train and test on, given the corpus's pairs: by default, each side alone."""
        return [
            unpaired(pair.id, pair.split, side)
            for pair in pairs
            for side in dict.fromkeys((pair.source, pair.target))
        ]

    def pair_settings(self) -> Any:
        """All else that `prepare_pairs` depends on."""

    def later_stages(self) -> list[Stage]:
        raise NotImplementedError

    def every_stage(self, source: list[Any]) -> list[Stage]:
        config, at = self.config, self.at
        source = [*source, self.pair_settings()]
        # fmt: off
        return [
            Stage("data", "list the corpus and split it", self._list_pairs, [at("data")],
                  [source, config.split]),
            Stage("audio", "check and decode each recording", self._store_audio, [at("audio")],
                  [source, config.max_seconds, config.max_bad_recordings],
                  [at("data", "pairs.jsonl")]),
            *self.later_stages(),
        ]
        # fmt: on

    def _list_pairs(self) -> None:
        pairs = list(self.corpus.pairs(self.at("data"), self.run.jobs))
        pairs = complete_splits(pairs, self.config.split, self.run.corpus or self.run.corpus_name)
        write_manifest(self.at("data", "pairs.jsonl"), self.prepare_pairs(pairs))

    def _store_audio(self) -> None:
        pairs = read_manifest(self.at("data", "pairs.jsonl"), Pair)
        limits = self.config.max_seconds, self.config.max_bad_recordings
        store_audio(pairs, self.at("data"), self.at("audio"), *limits, self.run.jobs)
