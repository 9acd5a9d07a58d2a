"""Speech-to-speech translation: the speech stages, with a translator before the vocoder."""

from dataclasses import asdict, replace
from typing import Any

from transmodal import registry
from transmodal.errors import InputError
from transmodal.files import digest
from transmodal.recipes.speech.config import TranslationConfig
from transmodal.recipes.speech.rehearsal import rehearse
from transmodal.recipes.speech.reordering import reordered_pairs
from transmodal.recipes.speech.stages import SpeechRecipe
from transmodal.recipes.training import Training
from transmodal.running import Run
from transmodal.speech.pairs import Pair
from transmodal.speech.vocabulary import Vocabulary
from transmodal.stages import Experiment


class SpeechToSpeech(SpeechRecipe[TranslationConfig]):
    def __init__(self, run: Run, experiment: Experiment) -> None:
        super().__init__(run, experiment, "s2st", TranslationConfig)

    def check_config(self) -> None:
        super().check_config()
        translator = self.config.translator
        if self.earlier and (shape := self.earlier.description.translator):
            translator.model = replace(shape, dropout=translator.model.dropout)
            translator.training.learning_rate *= self.config.fine_tuning.learning_rate_factor
        if reorderer := self.config.reordering.reorderer:
            registry.get("reorderers", reorderer.partition(":")[0])

    def prepare_pairs(self, pairs: list[Pair]) -> list[Pair]:
        config, folder = self.config, self.at("data")
        if any(pair.source.language == pair.target.language for pair in pairs):
            raise InputError(f"{self.run.corpus}: has no translations; it can train a vocoder only")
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

    def translator_training(self) -> tuple[Any, Training]:
        config = self.config.translator
        training = self.training(
            "translator",
            config.training,
            task="unit_translation",
            **asdict(config.corruption),
            arch="unit_transformer",
            **asdict(config.model),
            criterion="label_smoothed_cross_entropy",
            label_smoothing=config.label_smoothing,
        )
        return config, training
