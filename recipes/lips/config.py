"""The keys of conf/lipread/*.yaml."""

from dataclasses import dataclass, replace

from transmodal.config import Settings
from transmodal.lips.settings import (
    Distortion,
    LanguageModelShape,
    LossWeights,
    Mix,
    ReaderShape,
    SearchSettings,
)
from transmodal.lips.talking.scripts import FaceSettings
from transmodal.recipes.lips.clips import ClipConfig
from transmodal.recipes.training import TrainingSettings


@dataclass
class Phase(Settings):
    updates: float  # As multiples of those of `training`.
    learning_rate: float
    averaged: int  # Last checkpoints.
    mix: Mix

    def check(self) -> None:
        self.require_positive("updates", "learning_rate", "averaged")


@dataclass
class LanguageModelSettings(Settings):
    text: str  # A file of more sentences.
    model: LanguageModelShape
    training: TrainingSettings


@dataclass(frozen=True)
class Variant:
    """A system of the paper's table, by what it does without."""

    faces_and_phonemes: bool = True
    speed: bool = True

    def mix(self, full: Mix) -> Mix:
        return replace(
            full, faces=full.faces * self.faces_and_phonemes, speed=full.speed * self.speed
        )


FULL = "full"
VARIANTS = {FULL: Variant(), "faces": Variant(speed=False), "base": Variant(False, False)}


@dataclass
class LipreadConfig(ClipConfig):
    pieces: int
    model: ReaderShape
    loss: LossWeights
    distortion: Distortion
    talking_faces: FaceSettings
    training: TrainingSettings
    phases: list[Phase]
    language_model: LanguageModelSettings
    search: SearchSettings
    table: bool

    def check(self) -> None:
        super().check()
        if not self.phases:
            raise ValueError("phases must list at least one")
        if not self.talking_faces.count:
            for phase in self.phases:
                phase.mix.faces = 0
        if not self.loss.phoneme_weight:
            self.model.phoneme_layers = 0

    @property
    def variants(self) -> list[str]:
        return list(VARIANTS) if self.table else [FULL]
