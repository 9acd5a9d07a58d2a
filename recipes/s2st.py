"""Speech-to-speech translation: the speech stages, with a translator before the vocoder."""

from dataclasses import asdict, replace
from typing import Any

from transmodal import registry
from transmodal.bundle import fill
from transmodal.errors import InputError
from transmodal.files import digest
from transmodal.recipes.speech.config import TranslationConfig
from transmodal.recipes.speech.rehearsal import rehearse
from transmodal.recipes.speech.reordering import reordered_pairs
from transmodal.recipes.speech.stages import SpeechRecipe
from transmodal.recipes.training import Training
from transmodal.running import Run
from transmodal.runtime import pick_device
from transmodal.speech.lessons import Lessons
from transmodal.speech.pairs import Pair
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.sources import source_width
from transmodal.speech.translator import Translator
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.speech.vocabulary import Vocabulary
from transmodal.stages import Experiment
from transmodal.units.quantiser import Quantiser


class SpeechToSpeech(SpeechRecipe[TranslationConfig]):
    def __init__(self, run: Run, experiment: Experiment) -> None:
        super().__init__(run, experiment, "s2st", TranslationConfig)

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
        return config, self._training("translator", config.model, config.distil)

    def _training(self, name: str, shape: TranslatorShape, distilled: bool) -> Training:
        config, autoregressive = self.config.translator, shape.decoder == "autoregressive"
        return self.training(
            name,
            config.training,
            task="unit_translation",
            lessons=self.at("translator"),
            distilled=distilled,
            **asdict(config.corruption),
            arch="unit_transformer",
            **asdict(shape),
            criterion="label_smoothed_cross_entropy" if autoregressive else "parallel_loss",
            label_smoothing=config.label_smoothing,
        )

    def train_translator(self) -> None:
        config, folder = self.config.translator, self.at("translator")
        corpus, earlier = UnitCorpus(self.at("units")), self.kept_vocabulary()
        Lessons(corpus, folder).store_pieces(config.pieces, earlier.pieces if earlier else None)
        lessons = Lessons(corpus, folder)
        if config.model.source != "units":
            lessons.store_frames(
                config.model.source, Quantiser(self.at("codebook")), self.config.seed
            )
        if config.model.decoder == "ctc" and (share := lessons.share_too_long(config.model)) > 0.01:
            raise InputError(
                f"{share:.0%} of the targets are too long; raise translator.model.slots"
            )
        if config.distil:
            width = source_width(config.model.source, corpus.centroids())
            shape = replace(config.model, decoder="autoregressive", source_width=width)
            training = self._training("translator/teacher", shape, distilled=False)
            if not training.is_finished():
                training.start()
            teacher = Translator(shape, lessons.vocabulary).eval()
            fill(teacher, training.weights(), training.checkpoint)
            lessons.store_teaching(teacher.to(pick_device()), self.config.beam)
        self.translator_training()[1].start()
