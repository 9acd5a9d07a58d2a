"""The stage that trains one translator, and what its bundle says of it."""

import shlex
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from transmodal.bundle import fill
from transmodal.errors import InputError
from transmodal.files import digest
from transmodal.recipes.speech.config import TranslatorConfig
from transmodal.recipes.speech.normalisation import NORMALISED
from transmodal.recipes.training import Training
from transmodal.running import Run
from transmodal.runtime import pick_device
from transmodal.speech.audio_corpus import SUMMARY_FILE
from transmodal.speech.lessons import Lessons
from transmodal.speech.parts import Description, Parts
from transmodal.speech.settings import DecodingSettings, TranslatorShape
from transmodal.speech.sources import source_width
from transmodal.speech.translator import Translator
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.stages import Stage
from transmodal.units.quantiser import Quantiser


@dataclass(frozen=True)
class TranslatorTraining:
    name: str  # Of the stage, and of its folder in `exp`.
    config: TranslatorConfig
    beam: int
    decoding: DecodingSettings
    exp: Path
    seed: int
    run: Run
    earlier: Parts | None = None
    teacher: TranslatorTraining | None = None  # Without one, distilling trains its own.

    @property
    def training(self) -> Training:
        return self._training(self._folder, self.config.model, self.config.distil)

    @property
    def _folder(self) -> Path:
        return self.exp / self.name

    @property
    def _normalised(self) -> Path | None:
        return self.exp / NORMALISED if self.config.normalised else None

    @property
    def _splices(self) -> int:
        return self.config.splices if self.config.model.source == "units" else 0

    def lessons(self) -> Lessons:
        return Lessons(UnitCorpus(self.exp / "units"), self._folder, self._normalised)

    def stage(self) -> Stage:
        settings = [self.config, self.seed, self.earlier and digest(self.earlier.folder)]
        inputs = [
            *(self.exp / name / SUMMARY_FILE for name in ("audio", "units")),
            *([self._normalised] if self._normalised else []),
            *([self.teacher.training.checkpoint] if self.teacher else []),
        ]
        command = shlex.join(self.training.command())
        summary = "train a translator"
        return Stage(self.name, summary, self._train, [self._folder], settings, inputs, command)

    def described(self, bundle: Description) -> Description:
        lessons = self.lessons()
        directions = sorted(lessons.corpus.audio.directions("train"))
        return replace(
            bundle,
            vocabulary=lessons.vocabulary,
            directions=[each for each in directions if self.config.target in ("", each[1])],
            translator=self._shape(lessons),
            beam=self.beam,
            decoding=self.decoding,
        )

    def _shape(self, lessons: Lessons) -> TranslatorShape:
        shape = self.config.model
        return replace(shape, source_width=source_width(shape.source, lessons.corpus.centroids()))

    def _training(self, folder: Path, shape: TranslatorShape, distilled: bool) -> Training:
        config, autoregressive = self.config, shape.decoder == "autoregressive"
        bigrams_after = round((1 - config.bigram_share) * config.training.updates)
        options = {
            "task": "unit_translation",
            "lessons": self._folder,
            "normalised": self._normalised,
            "distilled": distilled,
            "splices": self._splices if distilled else None,
            "target_lang": config.target or None,
            **asdict(config.corruption),
            "arch": "unit_transformer",
            **asdict(shape),
            "criterion": "label_smoothed_cross_entropy" if autoregressive else "parallel_loss",
            "label_smoothing": config.label_smoothing,
            "bigrams_after": bigrams_after if shape.decoder == "ctc" else None,
            "init_bundle": self.run.init,
        }
        return Training(self.exp / "units", folder, options, config.training, self.seed, self.run)

    def _train(self) -> None:
        config, shape = self.config, self.config.model
        earlier = self.earlier and self.earlier.description
        kept = earlier.vocabulary.pieces if earlier and earlier.translator else None
        self.lessons().store_pieces(config.pieces, kept)
        lessons = self.lessons()
        if shape.source != "units":
            lessons.store_frames(shape.source, Quantiser(self.exp / "codebook"), self.seed)
        share = lessons.share_too_long(shape, config.target) if shape.decoder == "ctc" else 0
        if share > 0.01:
            raise InputError(
                f"{share:.0%} of the targets are too long; raise translator.model.slots"
            )
        if config.distil:
            self._distil(lessons)
        self.training.start()

    def _distil(self, lessons: Lessons) -> None:
        shape = replace(self._shape(lessons), decoder="autoregressive")
        own = self._training(self._folder / "teacher", shape, distilled=False)
        training = self.teacher.training if self.teacher else own
        training.start()
        teacher = Translator(shape, lessons.vocabulary).eval()
        fill(teacher, training.weights(), training.checkpoint)
        teacher.to(pick_device())
        lessons.store_teaching(teacher, self.beam, self.config.target, self._splices, self.seed)
