"""The stages from a corpus to units, and from a vocoder to its report."""

import shlex
import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Generic, TypeVar

from transmodal import conf, registry
from transmodal.bundle import Bundle
from transmodal.config import load_config, validate
from transmodal.files import atomic_folder, digest, digest_values
from transmodal.manifest import read_manifest, write_manifest
from transmodal.recipes.speech import decoding, export, reporting, scoring
from transmodal.recipes.speech.config import SpeechConfig
from transmodal.recipes.training import Training, TrainingSettings, require_fairseq
from transmodal.running import Run
from transmodal.runtime import progress
from transmodal.speech.audio_corpus import SUMMARY_FILE, AudioCorpus, store_audio
from transmodal.speech.pairs import Pair, PairCorpus, complete_splits
from transmodal.speech.parts import Parts
from transmodal.speech.unit_corpus import UnitCorpus, store_units
from transmodal.stages import Experiment, Stage
from transmodal.units.quantiser import Quantiser, train_codebook

C = TypeVar("C", bound=SpeechConfig)


class SpeechRecipe(Generic[C]):
    """A subclass chooses the pairs, and may train further models beside the vocoder."""

    def __init__(self, run: Run, experiment: Experiment, name: str, schema: type[C]) -> None:
        self.run, self._experiment = run, experiment
        corpus_class = registry.get("corpora", run.corpus_name)
        folder, source = Path(conf.__file__).with_name(name), f"config {run.config}"
        self.config = config = load_config(
            schema, folder, run.corpus_name, run.config, run.overrides
        )
        self.earlier = Parts(Bundle.open(run.init)) if run.init else None
        if self.earlier:
            description = self.earlier.description
            config.vocoder.kind, config.vocoder.model = (
                description.vocoder_kind,
                description.vocoder,
            )
            config.vocoder.training.learning_rate *= config.fine_tuning.learning_rate_factor
        self._corpus_options = validate(corpus_class.Options, config.corpus, f"{source}: corpus")
        self._vocoder_class = registry.get("vocoders", config.vocoder.kind)
        shape = validate(
            self._vocoder_class.Shape, config.vocoder.model, f"{source}: vocoder.model"
        )
        config.vocoder.model = asdict(shape)
        registry.get("encoders", config.codebook.features.encoder)
        for recogniser in config.scoring.recognisers:
            registry.get("recognisers", recogniser.partition(":")[0])
        self._corpus: PairCorpus = corpus_class(run.corpus, self._corpus_options)

    def prepare_pairs(self, pairs: list[Pair]) -> list[Pair]:
        """What to train and test on, given the corpus's pairs with their splits."""
        raise NotImplementedError

    def pair_settings(self) -> Any:
        """All else that `prepare_pairs` depends on."""

    def kept_languages(self) -> tuple[str, ...]:
        """Those of an earlier model whose tags must stay."""
        return ()

    def trainings(self) -> Mapping[str, tuple[str, Any, Training]]:
        """For each model, in order: what it does, its config, and how to train it."""
        config, vocoder = self.config.vocoder, self._vocoder_class
        model = {"task": "unit_vocoder", "arch": vocoder.fairseq_arch, **config.model}
        training = self.training(
            "vocoder", config.training, **model, criterion=vocoder.fairseq_criterion
        )
        return {"vocoder": ("units -> speech", config, training)}

    def at(self, *names: str) -> Path:
        return self._experiment.folder.joinpath(*names)

    def training(self, name: str, settings: TrainingSettings, **model: object) -> Training:
        model["init_bundle"] = self.run.init
        return Training(
            self.at("units"), self.at(name), model, settings, self.config.seed, self.run
        )

    def stages(self) -> list[Stage]:
        config, at, trainings = self.config, self.at, self.trainings()
        earlier = digest(self.earlier.folder) if self.earlier else None
        raw_files = [
            (path.resolve(), status.st_size, status.st_mtime_ns)
            for path in self._corpus.files()
            for status in [path.stat()]
        ]
        source = [
            self.run.name,
            self._corpus_options,
            digest_values(raw_files),
            self.pair_settings(),
        ]
        audio, units = at("audio", SUMMARY_FILE), at("units", SUMMARY_FILE)
        texts, decoded = at("audio", "utterances.jsonl"), at("decode")
        checkpoints = [training.checkpoint for _, _, training in trainings.values()]
        # fmt: off
        stages = [
            Stage("data", "list the corpus and split it", self._list_pairs, [at("data")],
                  [source, config.split]),
            Stage("audio", "check and decode each recording", self._store_audio, [at("audio")],
                  [source, config.max_seconds, config.max_bad_recordings],
                  [at("data", "pairs.jsonl")]),
            Stage("codebook", "cluster the encoder's features", self._make_codebook,
                  [at("codebook")], earlier or [config.codebook, config.seed], [audio]),
            Stage("units", "turn speech into units", self._store_units, [at("units")],
                  [config.copies(), config.seed, earlier], [audio, at("codebook")]),
            *(Stage(name, f"train {job}", training.start, [training.folder],
                    [settings, config.seed, earlier], [audio, units],
                    shlex.join(training.command()))
              for name, (job, settings, training) in trainings.items()),
            Stage("bundle", "gather the model", self._export, [at("model")], config.search(),
                  [units, *checkpoints]),
            Stage("decode", "speak the test set", self._decode, [decoded], None,
                  [audio, at("model")]),
            Stage("score", "transcribe and score", self._score, [at("score")], config.scoring,
                  [texts, decoded]),
            Stage("report", "write the results and the report", self._report,
                  [at("results.json"), at("report.html"), at("plots")], None,
                  [at("score"), decoded]),
        ]
        # fmt: on
        chosen = stages[max(self.run.stage - 1, 0) : self.run.stop_stage]
        if any(stage.command for stage in chosen) and not self.run.dry_run:
            require_fairseq()
        return stages

    def closing_words(self) -> str:
        return reporting.closing_words(self._experiment.folder)

    def _list_pairs(self) -> None:
        pairs = list(self._corpus.pairs(self.at("data"), self.run.jobs))
        pairs = complete_splits(pairs, self.config.split, self.run.corpus or self.run.corpus_name)
        write_manifest(self.at("data", "pairs.jsonl"), self.prepare_pairs(pairs))

    def _store_audio(self) -> None:
        pairs = read_manifest(self.at("data", "pairs.jsonl"), Pair)
        limits = self.config.max_seconds, self.config.max_bad_recordings
        store_audio(pairs, self.at("data"), self.at("audio"), *limits, self.run.jobs)

    def _make_codebook(self) -> None:
        folder, config = self.at("codebook"), self.config
        if folder.exists():
            return
        if self.earlier:
            self.earlier.quantiser()  # Refuses a bundle whose parts disagree.
            with atomic_folder(folder) as partial:
                shutil.copytree(self.earlier.codebook, partial, dirs_exist_ok=True)
        else:
            speech = AudioCorpus(self.at("audio")).shuffled_speech(config.seed)
            train_codebook(progress(speech, "sampling"), config.codebook, folder, config.seed)

    def _store_units(self) -> None:
        audio, quantiser = AudioCorpus(self.at("audio")), Quantiser(self.at("codebook"))
        copies, seed = self.config.copies(), self.config.seed
        store_units(audio, quantiser, self.at("units"), copies, self.kept_languages(), seed)

    def _export(self) -> None:
        if not self.at("model").exists():
            weights = {name: each.weights() for name, (_, _, each) in self.trainings().items()}
            export.export_bundle(self._experiment.folder, self.config, weights)

    def _decode(self) -> None:
        decoding.decode(self.at("model"), AudioCorpus(self.at("audio")), self.at("decode"))

    def _score(self) -> None:
        corpus, quantiser = UnitCorpus(self.at("units")), Quantiser(self.at("codebook"))
        scoring.score_outputs(
            corpus, quantiser, self.at("decode"), self.at("score"), self.config.scoring
        )

    def _report(self) -> None:
        losses = {name: each.losses() for name, (_, _, each) in self.trainings().items()}
        reporting.write_report(
            self._experiment, self.run.name, self._corpus.provenance, self.config, losses
        )
