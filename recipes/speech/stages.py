"""The stages from decoded recordings to units, and from a vocoder to its report."""

import shlex
import shutil
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path

from transmodal import registry
from transmodal.bundle import Bundle, fill
from transmodal.config import validate
from transmodal.errors import InputError
from transmodal.files import atomic_folder, digest
from transmodal.recipes.speech import decoding, export, reporting, scoring
from transmodal.recipes.speech.audio import AudioRecipe
from transmodal.recipes.speech.config import SpeechConfig
from transmodal.recipes.speech.translator import TranslatorTraining
from transmodal.recipes.training import Training, TrainingSettings
from transmodal.runtime import progress
from transmodal.speakers import load_speaker_encoder
from transmodal.speakers.base import SpeakerEncoder
from transmodal.speakers.ecapa import Ecapa
from transmodal.speech.audio_corpus import SUMMARY_FILE, AudioCorpus
from transmodal.speech.parts import Parts
from transmodal.speech.unit_corpus import UnitCorpus, store_units
from transmodal.speech.vocabulary import Vocabulary
from transmodal.speech.voice_corpus import store_voices
from transmodal.speech.waveform import WaveformVocoder
from transmodal.stages import Stage
from transmodal.units.quantiser import Quantiser, train_codebook

_CAUTIOUS_RATE = 2e-4  # HiFi-GAN's, and safe for the others.


class SpeechRecipe[C: SpeechConfig](AudioRecipe[C]):
    """A subclass chooses the pairs, and may train a translator before the vocoder."""

    @cached_property
    def earlier(self) -> Parts | None:
        return Parts(Bundle.open(self.run.init)) if self.run.init else None

    @property
    def _earlier_speaking(self) -> Parts | None:
        return self.earlier if self.earlier and self.earlier.description.vocoder_kind else None

    def check_config(self) -> None:
        config, vocoder = self.config, self.config.vocoder
        if earlier := self._earlier_speaking:
            if earlier.vocoder_kind() != vocoder.kind:  # The config's rate is for another kind.
                vocoder.training.optimizer, vocoder.training.learning_rate = "adam", _CAUTIOUS_RATE
            vocoder.kind, vocoder.model = earlier.vocoder_kind(), earlier.description.vocoder
            vocoder.training.learning_rate *= config.fine_tuning.learning_rate_factor
            config.speakers.encoder = f"{earlier.description.speaker_encoder}:{earlier.speaker}"
        source = f"config {self.run.config}: vocoder"
        shape = registry.get("vocoders", vocoder.kind).Shape
        vocoder.model = asdict(validate(shape, vocoder.model, f"{source}.model"))
        if (vocoder.kind, vocoder.training.optimizer) == ("hifigan", "muon"):
            raise InputError(
                f"{source}: hifigan needs training.optimizer adam, at a rate of 0.0002"
            )
        registry.get("encoders", config.codebook.features.encoder)
        for encoder in filter(None, (config.speakers.encoder, config.scoring.voice_judge)):
            registry.get("speakers", encoder.partition(":")[0])
        for recogniser in config.scoring.recognisers:
            registry.get("recognisers", recogniser.partition(":")[0])

    def kept_vocabulary(self) -> Vocabulary | None:
        """That of an earlier model, if its tags must stay."""
        return None

    def translator(self) -> TranslatorTraining | None:
        """The bundle's."""
        return None

    def translator_stages(self) -> list[Stage]:
        return []

    def trainings(self) -> dict[str, Training]:
        speakers = self._speaker_training()
        return ({"speakers": speakers} if speakers else {}) | {"vocoder": self.vocoder_training()}

    def training(self, name: str, settings: TrainingSettings, **model: object) -> Training:
        model["init_bundle"] = self.run.init
        return Training(
            self.at("units"), self.at(name), model, settings, self.config.seed, self.run
        )

    def vocoder_training(self) -> Training:
        config = self.config.vocoder
        vocoder = registry.get("vocoders", config.kind)
        model = {"task": "unit_vocoder", "arch": vocoder.fairseq_arch, **config.model}
        model["criterion"] = vocoder.fairseq_criterion
        if issubclass(vocoder, WaveformVocoder):
            # Clipping would tie the two sides' steps together, and only this back end lets the
            # discriminators sit out an update.
            model |= asdict(config.adversaries) | {"clip_norm": 0, "ddp_backend": "legacy_ddp"}
        return self.training("vocoder", config.training, **model)

    def _speaker_training(self) -> Training | None:
        config = self.config.speakers
        if config.encoder != "ecapa":
            return None
        model = {"task": "speaker_identification", "arch": "ecapa", **asdict(config.model)}
        model["criterion"] = "speaker_loss"
        folder = self.at("speakers", "training")
        return Training(
            self.at("audio"), folder, model, config.training, self.config.seed, self.run
        )

    def later_stages(self) -> list[Stage]:
        config, at, seed = self.config, self.at, self.config.seed
        earlier = digest(self.earlier.folder) if self.earlier else None
        audio, units, voices = (at(name, SUMMARY_FILE) for name in ("audio", "units", "speakers"))
        speakers, vocoder = self._speaker_training(), self.vocoder_training()
        encoder = earlier if self._earlier_speaking else config.speakers.encoder
        # fmt: off
        return [
            Stage("codebook", "cluster the encoder's features", self._make_codebook,
                  [at("codebook")], earlier or [config.codebook, seed], [audio]),
            Stage("units", "turn speech into units", self._store_units, [at("units")],
                  [config.copies(), seed, earlier], [audio, at("codebook")]),
            *self.translator_stages(),
            Stage("speakers", "describe each voice", self._store_voices, [at("speakers")],
                  [config.speakers, seed] if speakers else encoder, [audio],
                  shlex.join(speakers.command()) if speakers else ""),
            Stage("vocoder", "train units -> speech", vocoder.start, [vocoder.folder],
                  [config.vocoder, seed, earlier], [audio, units, voices],
                  shlex.join(vocoder.command())),
            self.bundle_stage("bundle", at("model"), self.translator()),
            *self.testing_stages(),
        ]
        # fmt: on

    def bundle_stage(self, name: str, folder: Path, translator: TranslatorTraining | None) -> Stage:
        exp, vocoder = self.experiment.folder, self.vocoder_training()
        run = partial(export.export_bundle, exp, folder, self.config, vocoder, translator)
        trainings = [translator.training, vocoder] if translator else [vocoder]
        settings = translator and [translator.config.model, translator.beam, translator.decoding]
        inputs = [self.at("units", SUMMARY_FILE), *(each.checkpoint for each in trainings)]
        return Stage(name, "gather the model", run, [folder], settings, inputs)

    def testing_stages(self) -> list[Stage]:
        at, decoded = self.at, self.at("decode")
        # fmt: off
        return [
            Stage("decode", "speak the test set", self.decode, [decoded], None,
                  [at("audio", SUMMARY_FILE), at("model")]),
            Stage("score", "transcribe and score", self._score, [at("score")], self.config.scoring,
                  [at("audio", "utterances.jsonl"), decoded]),
            Stage("report", "write the results and the report", self._report,
                  [at("results.json"), at("report.html"), at("plots")], None,
                  [at("score"), decoded]),
        ]
        # fmt: on

    def closing_words(self) -> str:
        return reporting.closing_words(self.experiment.folder)

    def _make_codebook(self) -> None:
        folder, config = self.at("codebook"), self.config
        if folder.exists():
            return
        if self.earlier:
            self.earlier.quantiser()  # Refuses a bundle whose parts disagree.
            with atomic_folder(folder) as copy:
                shutil.copytree(self.earlier.codebook, copy, dirs_exist_ok=True)
        else:
            speech = AudioCorpus(self.at("audio")).shuffled_speech(config.seed)
            train_codebook(progress(speech, "sampling"), config.codebook, folder, config.seed)

    def _store_units(self) -> None:
        audio, quantiser = AudioCorpus(self.at("audio")), Quantiser(self.at("codebook"))
        copies, seed = self.config.copies(), self.config.seed
        store_units(audio, quantiser, self.at("units"), copies, self.kept_vocabulary(), seed)

    def _store_voices(self) -> None:
        config, encoder = self.config.speakers, SpeakerEncoder()
        if training := self._speaker_training():
            training.start()
            encoder = Ecapa(config.model).eval()
            fill(encoder, training.weights(), training.checkpoint)
        else:
            encoder = load_speaker_encoder(config.encoder)
        kind = config.encoder.partition(":")[0]
        store_voices(AudioCorpus(self.at("audio")), kind, encoder, self.at("speakers"))

    def decode(self) -> None:
        decoding.decode(self.at("model"), AudioCorpus(self.at("audio")), self.at("decode"))

    def _score(self) -> None:
        corpus, quantiser = UnitCorpus(self.at("units")), Quantiser(self.at("codebook"))
        scoring.score_outputs(
            corpus, quantiser, self.at("decode"), self.at("score"), self.config.scoring
        )

    def _report(self) -> None:
        losses = {name: each.losses() for name, each in self.trainings().items()}
        reporting.write_report(
            self.experiment, self.run.name, self.corpus.provenance, self.config, losses
        )
