"""The two stages that every speech recipe starts with: from a corpus to decoded recordings."""

from pathlib import Path
from typing import Any, Generic, TypeVar

from transmodal import conf, registry
from transmodal.config import load_config, validate
from transmodal.files import digest_values
from transmodal.manifest import read_manifest, write_manifest
from transmodal.recipes.speech.config import AudioConfig
from transmodal.recipes.training import require_fairseq
from transmodal.running import Run
from transmodal.speech.audio_corpus import store_audio
from transmodal.speech.pairs import Pair, PairCorpus, complete_splits, unpaired
from transmodal.stages import Experiment, Stage

C = TypeVar("C", bound=AudioConfig)


class AudioRecipe(Generic[C]):
    schema: type[C]
    config_folders: tuple[str, ...]  # Below conf/.

    def __init__(self, run: Run, experiment: Experiment) -> None:
        self.run, self.experiment = run, experiment
        corpus_class = registry.get("corpora", run.corpus_name)
        folders = [Path(conf.__file__).with_name(name) for name in self.config_folders]
        self.config = load_config(self.schema, folders, run.corpus_name, run.config, run.overrides)
        self.check_config()
        self._corpus_options = validate(
            corpus_class.Options, self.config.corpus, f"config {run.config}: corpus"
        )
        self.corpus: PairCorpus = corpus_class(run.corpus, self._corpus_options)

    def check_config(self) -> None:
        """Complete the config, and refuse what cannot work, before the corpus is read."""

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

    def at(self, *names: str) -> Path:
        return self.experiment.folder.joinpath(*names)

    def stages(self) -> list[Stage]:
        config, at = self.config, self.at
        raw_files = [
            (path.resolve(), status.st_size, status.st_mtime_ns)
            for path in self.corpus.files()
            for status in [path.stat()]
        ]
        source = [
            self.run.name,
            self._corpus_options,
            digest_values(raw_files),
            self.pair_settings(),
        ]
        # fmt: off
        stages = [
            Stage("data", "list the corpus and split it", self._list_pairs, [at("data")],
                  [source, config.split]),
            Stage("audio", "check and decode each recording", self._store_audio, [at("audio")],
                  [source, config.max_seconds, config.max_bad_recordings],
                  [at("data", "pairs.jsonl")]),
            *self.later_stages(),
        ]
        # fmt: on
        chosen = stages[max(self.run.stage - 1, 0) : self.run.stop_stage]
        if any(stage.command for stage in chosen) and not self.run.dry_run:
            require_fairseq()
        return stages

    def _list_pairs(self) -> None:
        pairs = list(self.corpus.pairs(self.at("data"), self.run.jobs))
        pairs = complete_splits(pairs, self.config.split, self.run.corpus or self.run.corpus_name)
        write_manifest(self.at("data", "pairs.jsonl"), self.prepare_pairs(pairs))

    def _store_audio(self) -> None:
        pairs = read_manifest(self.at("data", "pairs.jsonl"), Pair)
        limits = self.config.max_seconds, self.config.max_bad_recordings
        store_audio(pairs, self.at("data"), self.at("audio"), *limits, self.run.jobs)
