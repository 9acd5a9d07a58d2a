"""Speech-to-speech translation: the speech stages, with a translator before the vocoder."""

from dataclasses import replace
from typing import Any

from transmodal import registry
from transmodal.errors import InputError
from transmodal.files import digest
from transmodal.recipes.speech.config import TranslationConfig
from transmodal.recipes.speech.normalisation import Normalisation
from transmodal.recipes.speech.rehearsal import rehearse
from transmodal.recipes.speech.reordering import reordered_pairs
from transmodal.recipes.speech.stages import SpeechRecipe
from transmodal.recipes.speech.translator import TranslatorTraining
from transmodal.recipes.training import Training
from transmodal.speech.pairs import Pair
from transmodal.speech.vocabulary import Vocabulary
from transmodal.stages import Stage


class Translating[C: TranslationConfig](SpeechRecipe[C]):
    """A subclass says which translators to train. The last goes into the bundle."""

    def check_config(self) -> None:
        super().check_config()
        translator = self.config.translator
        if self.earlier and (shape := self.earlier.description.translator):
            translator.model = replace(shape, dropout=translator.model.dropout)
            translator.distil = False  # There is no teacher to start from.
            self.config.decoding = self.earlier.description.decoding
            translator.training.learning_rate *= self.config.fine_tuning.learning_rate_factor
        if reorderer := self.config.reordering.reorderer:
            registry.get("reorderers", reorderer.partition(":")[0])

    def prepare_pairs(self, pairs: list[Pair]) -> list[Pair]:
        config, folder = self.config, self.at("data")
        if any(pair.source.language == pair.target.language for pair in pairs):
            raise InputError(f"{self.run.corpus}: has no translations; it can train a vocoder only")
        languages = {side.language for pair in pairs for side in (pair.source, pair.target)}
        if (target := config.translator.target) and target not in languages:
            raise InputError(f"translator.target: the corpus has no speech in '{target}'")
        if config.reordering.reorderer:
            cache = self.at("reordered.sqlite")  # Outside the stage's folder, to outlive it.
            pairs += reordered_pairs(pairs, config.reordering, folder, cache, self.run.jobs)
        if self.earlier:
            count = config.fine_tuning.rehearsal_pairs
            pairs += rehearse(self.earlier, pairs, count, folder, config.seed)
        return pairs

    def pair_settings(self) -> Any:
        config, earlier = self.config, self.earlier
        rehearsal = earlier and [
            digest(earlier.folder),
            config.fine_tuning.rehearsal_pairs,
            config.seed,
        ]
        return [config.reordering.reorderer and config.reordering, rehearsal]

    def kept_vocabulary(self) -> Vocabulary | None:
        if self.earlier and self.earlier.description.translator:
            return self.earlier.description.vocabulary
        return None

    def normalisation(self) -> Normalisation:
        config = self.config
        return Normalisation(
            config.diffnorm, config.translator.target, self.at(), config.seed, self.run
        )

    def translators(self) -> dict[str, TranslatorTraining]:
        raise NotImplementedError

    def translator(self) -> TranslatorTraining:
        return list(self.translators().values())[-1]

    def normalises(self) -> bool:
        return any(each.config.normalised for each in self.translators().values())

    def translator_stages(self) -> list[Stage]:
        first = self.normalisation().stages() if self.normalises() else []
        return [*first, *(each.stage() for each in self.translators().values())]

    def trainings(self) -> dict[str, Training]:
        first = self.normalisation().trainings if self.normalises() else {}
        translators = {name: each.training for name, each in self.translators().items()}
        return first | translators | super().trainings()


class SpeechToSpeech(Translating[TranslationConfig]):
    schema, config_folders = TranslationConfig, ("s2st",)

    def translators(self) -> dict[str, TranslatorTraining]:
        config = self.config
        only = TranslatorTraining(
            "translator",
            config.translator,
            config.beam,
            config.decoding,
            self.at(),
            config.seed,
            self.run,
            self.earlier,
        )
        return {only.name: only}
