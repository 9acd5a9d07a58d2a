"""Translators of equal size and budget, with and without DiffNorm and guidance, side by side."""

from pathlib import Path

from transmodal.errors import InputError
from transmodal.recipes.comparison import decoding, reporting, scoring
from transmodal.recipes.comparison.config import ComparisonConfig
from transmodal.recipes.s2st import Translating
from transmodal.recipes.speech.translator import TranslatorTraining
from transmodal.speech.audio_corpus import SUMMARY_FILE, AudioCorpus
from transmodal.speech.settings import DecodingSettings
from transmodal.speech.voice_corpus import VoiceCorpus
from transmodal.stages import Stage


class DecoderComparison(Translating[ComparisonConfig]):
    schema, config_folders = ComparisonConfig, ("s2st", "diffnorm")

    def check_config(self) -> None:
        if self.run.init:
            raise InputError("a comparison trains every system afresh, so it takes no --init")
        super().check_config()

    def translators(self) -> dict[str, TranslatorTraining]:
        config, found = self.config, dict[str, TranslatorTraining]()
        for name, system in config.chosen().items():
            found[name] = TranslatorTraining(
                f"translators/{name}",
                system.translator(config.translator),
                config.beam,
                DecodingSettings(system.iterations[-1], system.guidance),
                self.at(),
                config.seed,
                self.run,
                teacher=found.get(system.teacher),
            )
        return found

    def _bundles(self) -> dict[str, Path]:
        *others, last = self.config.chosen()
        return {name: self.at("models", name) for name in others} | {last: self.at("model")}

    def testing_stages(self) -> list[Stage]:
        config, at, bundles = self.config, self.at, self._bundles()
        *others, _ = self.translators().items()
        # fmt: off
        return [
            *(self.bundle_stage(f"models/{name}", bundles[name], each) for name, each in others),
            Stage("decode", "speak the test set with each system", self.decode, [at("decode")],
                  [list(decoding.conditions(config)), config.timed_sentences],
                  [at("audio", SUMMARY_FILE), *bundles.values()]),
            Stage("score", "transcribe and score", self._score, [at("score")], config.scoring,
                  [at("audio", "utterances.jsonl"), at("decode")]),
            Stage("report", "write the results and the report", self._report,
                  [at("results.json"), at("report.html"), at("plots")], config.systems,
                  [at("score"), at("decode")]),
        ]
        # fmt: on

    def decode(self) -> None:
        config, folder, voices = self.config, self.at("decode"), VoiceCorpus(self.at("speakers"))
        for name, bundle in self._bundles().items():
            lessons = self.translators()[name].lessons()
            speaking = decoding.TestSpeaking(bundle, lessons, voices, config.translator.target)
            speaking.ceilings(folder)
            for owner, iterations, condition in decoding.conditions(config):
                if owner == name:
                    speaking.translations(iterations, config.timed_sentences, folder / condition)

    def _score(self) -> None:
        audio = AudioCorpus(self.at("audio"))
        scoring.score_systems(audio, self.at("decode"), self.at("score"), self.config)

    def _report(self) -> None:
        losses = {name: each.losses() for name, each in self.trainings().items()}
        reporting.write_report(
            self.experiment, self.run.name, self.corpus.provenance, self.config, losses
        )

    def closing_words(self) -> str:
        return reporting.closing_words(self.experiment.folder, self.config)
