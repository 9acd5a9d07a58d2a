"""The keys of conf/s2st/*.yaml and conf/vocoder/*.yaml."""

from dataclasses import dataclass
from typing import Any

from transmodal.config import Settings
from transmodal.recipes.training import TrainingSettings
from transmodal.reordering import Order
from transmodal.speakers.settings import EcapaShape
from transmodal.speech.diffnorm.settings import DenoiserShape, DenoisingSettings, VaeShape
from transmodal.speech.pairs import SplitSettings
from transmodal.speech.settings import (
    AdversarySettings,
    CorruptionSettings,
    DecodingSettings,
    TranslatorShape,
)
from transmodal.units.settings import CodebookSettings


@dataclass
class TranslatorConfig(Settings):
    model: TranslatorShape
    corruption: CorruptionSettings
    label_smoothing: float
    pieces: int
    distil: bool
    splices: int
    bigram_share: float
    normalised: bool
    target: str
    training: TrainingSettings

    def check(self) -> None:
        self.require_fraction("bigram_share")
        if self.distil and self.model.decoder == "autoregressive":
            raise ValueError("distil is for the decoders cmlm and ctc")


@dataclass
class VaeConfig(Settings):
    model: VaeShape
    training: TrainingSettings


@dataclass
class DenoiserConfig(Settings):
    model: DenoiserShape
    training: TrainingSettings


@dataclass
class DiffNormConfig(Settings):
    vae: VaeConfig
    diffusion: DenoiserConfig
    denoising: DenoisingSettings

    def check(self) -> None:
        steps = self.diffusion.model.steps
        if max(self.denoising.starts) >= steps or steps % self.denoising.stride:
            raise ValueError("starts must be below the steps, and stride must divide them")


@dataclass
class VocoderConfig(Settings):
    kind: str
    model: dict[str, Any]  # Checked against the `Shape` of that kind.
    adversaries: AdversarySettings  # For the kinds that have any.
    training: TrainingSettings


@dataclass
class SpeakerConfig(Settings):
    encoder: str  # KIND[:MODEL]. `ecapa` alone is trained on the corpus, with the keys below.
    model: EcapaShape
    training: TrainingSettings


@dataclass
class FineTuningConfig(Settings):
    learning_rate_factor: float
    rehearsal_pairs: int = 0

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
    voice_judge: str = ""  # A speaker encoder; empty for one fitted to the training speech.

    def check(self) -> None:
        self.require_positive("trial_sentences")


@dataclass
class AudioConfig(Settings):
    seed: int
    corpus: dict[str, Any]  # Checked against the `Options` of the corpus's reader.
    split: SplitSettings
    max_seconds: float
    max_bad_recordings: float

    def check(self) -> None:
        self.require_positive("max_seconds")
        self.require_fraction("max_bad_recordings")


@dataclass
class SpeechConfig(AudioConfig):
    codebook: CodebookSettings
    speakers: SpeakerConfig
    vocoder: VocoderConfig
    fine_tuning: FineTuningConfig
    scoring: ScoringConfig

    def copies(self) -> int:
        """How many perturbed copies of each training recording to turn into units."""
        return 0


@dataclass
class TranslationConfig(SpeechConfig):
    reordering: ReorderingConfig
    perturbed_copies: int
    diffnorm: DiffNormConfig
    translator: TranslatorConfig
    beam: int
    decoding: DecodingSettings

    def check(self) -> None:
        super().check()
        self.require_positive("beam")
        model = self.translator.model
        if self.decoding.guidance and not (model.decoder == "cmlm" and model.null_share):
            raise ValueError("decoding.guidance needs a cmlm with null_share above 0")

    def copies(self) -> int:
        return self.perturbed_copies
