"""The keys of conf/s2st/*.yaml."""

from dataclasses import dataclass
from typing import Any

from transmodal.config import Settings
from transmodal.recipes.training import TrainingSettings
from transmodal.reordering import Order
from transmodal.speech.pairs import SplitSettings
from transmodal.speech.settings import CorruptionSettings, TranslatorShape
from transmodal.units.settings import CodebookSettings


@dataclass
class TranslatorConfig(Settings):
    model: TranslatorShape
    corruption: CorruptionSettings
    label_smoothing: float
    training: TrainingSettings


@dataclass
class VocoderConfig(Settings):
    kind: str
    model: dict[str, Any]  # Checked against the `Shape` of that kind.
    training: TrainingSettings


@dataclass
class FineTuningConfig(Settings):
    learning_rate_factor: float
    rehearsal_pairs: int

    def check(self) -> None:
        self.require_positive("learning_rate_factor")


@dataclass
class ReorderingConfig(Settings):
    reorderer: str
    orders: dict[str, Order]
    voices: dict[str, list[str]]


@dataclass
class ScoringConfig(Settings):
    recognisers: list[str]
    trial_sentences: int
    good_cer: float
    usable_cer: float

    def check(self) -> None:
        self.require_positive("trial_sentences")


@dataclass
class Config(Settings):
    seed: int
    corpus: dict[str, Any]  # Checked against the `Options` of the corpus's reader.
    split: SplitSettings
    max_seconds: float
    max_bad_recordings: float
    reordering: ReorderingConfig
    codebook: CodebookSettings
    perturbed_copies: int
    translator: TranslatorConfig
    vocoder: VocoderConfig
    fine_tuning: FineTuningConfig
    beam: int
    scoring: ScoringConfig

    def check(self) -> None:
        self.require_positive("max_seconds", "beam")
        self.require_fraction("max_bad_recordings")
