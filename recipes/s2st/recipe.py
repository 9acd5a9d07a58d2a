"""The stage list."""

import shlex
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from transmodal import conf, registry
from transmodal.bundle import Bundle
from transmodal.config import load_config, validate
from transmodal.files import atomic_folder, digest, digest_values
from transmodal.manifest import read_manifest, write_manifest
from transmodal.recipes.s2st import decoding, export, rehearsal, reordering, reporting, scoring
from transmodal.recipes.s2st.config import Config
from transmodal.recipes.training import Training, TrainingSettings, require_fairseq
from transmodal.running import Run
from transmodal.runtime import progress
from transmodal.speech.audio_corpus import SUMMARY_FILE, AudioCorpus, store_audio
from transmodal.speech.pairs import Pair, PairCorpus, complete_splits
from transmodal.speech.parts import Parts
from transmodal.speech.unit_corpus import UnitCorpus, store_units
from transmodal.stages import Experiment, Stage
from transmodal.units.quantiser import Quantiser, train_codebook

_FIRST_TRAINING_STAGE = 5


class SpeechToSpeech:
    def __init__(self, run: Run, experiment: Experiment) -> None:
        self._run, self._experiment = run, experiment
        corpus_class = registry.get("corpora", run.corpus_name)
        folder = Path(conf.__file__).with_name("s2st")
        self._config = config = load_config(
            Config, folder, run.corpus_name, run.config, run.overrides
        )
        self._earlier = Parts(Bundle.open(run.init)) if run.init else None
        if self._earlier:
            self._adopt(self._earlier)
        self._corpus_options = validate(
            corpus_class.Options, config.corpus, f"config {run.config}: corpus"
        )
        self._vocoder_class = registry.get("vocoders", config.vocoder.kind)
        shape = validate(
            self._vocoder_class.Shape, config.vocoder.model, f"config {run.config}: vocoder.model"
        )
        config.vocoder.model = asdict(shape)
        registry.get("encoders", config.codebook.features.encoder)
        if config.reordering.reorderer:
            registry.get("reorderers", config.reordering.reorderer.partition(":")[0])
        for name in config.scoring.recognisers:
            registry.get("recognisers", name.partition(":")[0])
        self._corpus: PairCorpus = corpus_class(run.corpus, self._corpus_options)
        reaches_training = (
            run.stage <= _FIRST_TRAINING_STAGE + 1
            and (run.stop_stage or 99) >= _FIRST_TRAINING_STAGE
        )
        if reaches_training and not run.dry_run:
            require_fairseq()

    def _adopt(self, earlier: Parts) -> None:
        """Fine-tuning keeps the earlier model's sizes, and takes smaller steps."""
        config, description = self._config, earlier.description
        config.translator.model = replace(
            description.translator, dropout=config.translator.model.dropout
        )
        config.vocoder.kind, config.vocoder.model = description.vocoder_kind, description.vocoder
        for training in (config.translator.training, config.vocoder.training):
            training.learning_rate *= config.fine_tuning.learning_rate_factor

    def _at(self, *names: str) -> Path:
        return self._experiment.folder.joinpath(*names)

    def stages(self) -> list[Stage]:
        config, at = self._config, self._at
        earlier = digest(self._earlier.folder) if self._earlier else None
        raw_files = [
            (path.resolve(), path.stat().st_size, path.stat().st_mtime_ns)
            for path in self._corpus.files()
        ]
        source = [self._run.corpus_name, self._corpus_options, digest_values(raw_files)]
        if config.reordering.reorderer:
            source.append(config.reordering)
        if earlier:
            source += [earlier, config.fine_tuning.rehearsal_pairs, config.seed]
        audio, units = at("audio", SUMMARY_FILE), at("units", SUMMARY_FILE)
        translator, vocoder = self._translator_training(), self._vocoder_training()
        texts, decoded = at("audio", "utterances.jsonl"), at("decode")
        return [
            Stage(
                "data",
                "list the pairs and split them",
                self._list_pairs,
                [at("data")],
                [source, config.split],
            ),
            Stage(
                "audio",
                "check and decode each recording",
                self._store_audio,
                [at("audio")],
                [source, config.max_seconds, config.max_bad_recordings],
                [at("data", "pairs.jsonl")],
            ),
            Stage(
                "codebook",
                "cluster the encoder's features",
                self._make_codebook,
                [at("codebook")],
                earlier or [config.codebook, config.seed],
                [audio],
            ),
            Stage(
                "units",
                "turn speech into units",
                self._store_units,
                [at("units")],
                [config.perturbed_copies, config.seed, earlier],
                [audio, at("codebook")],
            ),
            Stage(
                "translator",
                "train units -> units",
                translator.start,
                [translator.folder],
                [config.translator, config.seed, earlier],
                [audio, units],
                shlex.join(translator.command()),
            ),
            Stage(
                "vocoder",
                "train units -> speech",
                vocoder.start,
                [vocoder.folder],
                [config.vocoder, config.seed, earlier],
                [audio, units],
                shlex.join(vocoder.command()),
            ),
            Stage(
                "bundle",
                "gather the model",
                self._export,
                [at("model")],
                config.beam,
                [units, translator.checkpoint, vocoder.checkpoint],
            ),
            Stage(
                "decode",
                "translate the test pairs",
                self._decode,
                [decoded],
                None,
                [audio, at("model")],
            ),
            Stage(
                "score",
                "transcribe and score",
                self._score,
                [at("score")],
                config.scoring,
                [texts, decoded],
            ),
            Stage(
                "report",
                "write the results and the report",
                self._report,
                [at("results.json"), at("report.html"), at("plots")],
                None,
                [at("score"), decoded],
            ),
        ]

    def closing_words(self) -> str:
        return reporting.closing_words(self._experiment.folder)

    def _list_pairs(self) -> None:
        folder, config = self._at("data"), self._config
        pairs = list(self._corpus.pairs(folder, self._run.jobs))
        pairs = complete_splits(pairs, config.split, self._run.corpus or self._run.corpus_name)
        if config.reordering.reorderer:
            cache = self._at("reordered.sqlite")  # Outside the stage's folder, to outlive it.
            pairs += reordering.reordered_pairs(
                pairs, config.reordering, folder, cache, self._run.jobs
            )
        if self._earlier:
            count = config.fine_tuning.rehearsal_pairs
            pairs += rehearsal.rehearse(self._earlier, pairs, count, folder, config.seed)
        write_manifest(folder / "pairs.jsonl", pairs)

    def _store_audio(self) -> None:
        pairs = read_manifest(self._at("data", "pairs.jsonl"), Pair)
        limits = self._config.max_seconds, self._config.max_bad_recordings
        store_audio(pairs, self._at("data"), self._at("audio"), *limits, self._run.jobs)

    def _make_codebook(self) -> None:
        folder, config = self._at("codebook"), self._config
        if folder.exists():
            return
        if self._earlier:
            self._earlier.quantiser()  # Refuses a bundle whose parts disagree.
            with atomic_folder(folder) as partial:
                shutil.copytree(self._earlier.codebook, partial, dirs_exist_ok=True)
        else:
            speech = AudioCorpus(self._at("audio")).shuffled_speech(config.seed)
            train_codebook(progress(speech, "sampling"), config.codebook, folder, config.seed)

    def _store_units(self) -> None:
        languages = self._earlier.description.vocabulary.languages if self._earlier else ()
        audio, quantiser = AudioCorpus(self._at("audio")), Quantiser(self._at("codebook"))
        store_units(
            audio,
            quantiser,
            self._at("units"),
            self._config.perturbed_copies,
            languages,
            self._config.seed,
        )

    def _training(self, name: str, settings: TrainingSettings, **model: object) -> Training:
        model["init_bundle"] = self._run.init
        return Training(
            self._at("units"), self._at(name), model, settings, self._config.seed, self._run
        )

    def _translator_training(self) -> Training:
        config = self._config.translator
        return self._training(
            "translator",
            config.training,
            task="unit_translation",
            **asdict(config.corruption),
            arch="unit_transformer",
            **asdict(config.model),
            criterion="label_smoothed_cross_entropy",
            label_smoothing=config.label_smoothing,
        )

    def _vocoder_training(self) -> Training:
        config, vocoder = self._config.vocoder, self._vocoder_class
        return self._training(
            "vocoder",
            config.training,
            task="unit_vocoder",
            arch=vocoder.fairseq_arch,
            **config.model,
            criterion=vocoder.fairseq_criterion,
        )

    def _export(self) -> None:
        if not self._at("model").exists():
            weights = self._translator_training().weights(), self._vocoder_training().weights()
            export.export_bundle(self._experiment.folder, self._config, *weights)

    def _decode(self) -> None:
        decoding.decode(self._at("model"), AudioCorpus(self._at("audio")), self._at("decode"))

    def _score(self) -> None:
        scoring.score_outputs(
            UnitCorpus(self._at("units")),
            Quantiser(self._at("codebook")),
            self._at("decode"),
            self._at("score"),
            self._config.scoring,
        )

    def _report(self) -> None:
        losses = {
            "translator": self._translator_training().losses(),
            "vocoder": self._vocoder_training().losses(),
        }
        reporting.write_report(
            self._experiment, self._run.name, self._corpus.provenance, self._config, losses
        )
