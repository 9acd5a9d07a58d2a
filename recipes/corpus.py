"""What every recipe starts with: its config, its corpus, and a note of the corpus's files."""

from pathlib import Path
from typing import Any

from transmodal import conf, registry
from transmodal.config import load_config, validate
from transmodal.errors import InputError
from transmodal.files import digest_values
from transmodal.recipes.training import require_fairseq
from transmodal.running import Run
from transmodal.stages import Experiment, Stage


class CorpusRecipe[C]:
    schema: type[C]  # It has the key `corpus`, for the reader's options.
    config_folders: tuple[str, ...]  # Below conf/.
    reads: str  # The method by which a corpus lists what this recipe needs.

    def __init__(self, run: Run, experiment: Experiment) -> None:
        self.run, self.experiment = run, experiment
        own_reader = run.name.replace("/", ".")  # A corpus may have one for each recipe.
        is_own = own_reader in registry.names("corpora")
        corpus_class = registry.get("corpora", own_reader if is_own else run.corpus_name)
        if not hasattr(corpus_class, self.reads):
            raise InputError(f"{run.name}: the corpus {run.corpus_name} lists no {self.reads}")
        folders = [Path(conf.__file__).with_name(name) for name in self.config_folders]
        self.config = load_config(self.schema, folders, run.corpus_name, run.config, run.overrides)
        self.check_config()
        self._corpus_options = validate(
            corpus_class.Options, vars(self.config)["corpus"], f"config {run.config}: corpus"
        )
        self.corpus = corpus_class(run.corpus, self._corpus_options)

    def check_config(self) -> None:
        """Complete the config, and refuse what cannot work, before the corpus is read."""

    def every_stage(self, source: list[Any]) -> list[Stage]:
        """`source` changes whenever the corpus does."""
        raise NotImplementedError

    def at(self, *names: str) -> Path:
        return self.experiment.folder.joinpath(*names)

    def stages(self) -> list[Stage]:
        raw_files = [
            (path.resolve(), status.st_size, status.st_mtime_ns)
            for path in self.corpus.files()
            for status in [path.stat()]
        ]
        stages = self.every_stage([self.run.name, self._corpus_options, digest_values(raw_files)])
        chosen = stages[max(self.run.stage - 1, 0) : self.run.stop_stage]
        if any(stage.command for stage in chosen) and not self.run.dry_run:
            require_fairseq()
        return stages
