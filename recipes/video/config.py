"""The video recipe's config."""

from dataclasses import dataclass
from typing import Any

from transmodal.config import Settings
from transmodal.recipes.training import TrainingSettings
from transmodal.video.description import ImageEncoderSettings
from transmodal.video.settings import (
    AutoencoderShape,
    ClipShape,
    EncoderShape,
    PlannerShape,
    Sampling,
    SgClipShape,
    UnetShape,
)


@dataclass
class SplitSettings(Settings):
    valid: float
    test: float
    most_videos: int


@dataclass
class AutoencoderPart(Settings):
    pretrained: str
    frames: int
    model: AutoencoderShape
    training: TrainingSettings


@dataclass
class SgClipPart(Settings):
    image_encoder: ImageEncoderSettings
    model: SgClipShape
    training: TrainingSettings


@dataclass
class PlannerPart(Settings):
    model: PlannerShape
    training: TrainingSettings


@dataclass
class DenoiserPart(Settings):
    ema_decay: float
    model: UnetShape
    training: TrainingSettings

    def check(self) -> None:
        self.require_fraction("ema_decay")


@dataclass
class Evaluation(Settings):
    split: str
    clips: int
    long_videos: int
    long_frames: int
    i3d: str

    def check(self) -> None:
        self.require_positive("clips", "long_videos")
        if self.split not in ("valid", "test"):
            raise ValueError("split must be valid or test")


@dataclass
class VideoConfig(Settings):
    seed: int
    corpus: dict[str, Any]
    split: SplitSettings
    clip: ClipShape
    autoencoder: AutoencoderPart
    encoder: EncoderShape
    sgclip: SgClipPart
    planner: PlannerPart
    denoiser: DenoiserPart
    sampling: Sampling
    evaluation: Evaluation

    def check(self) -> None:
        vae_halvings = (
            3 if self.autoencoder.pretrained else len(self.autoencoder.model.channels) - 1
        )
        if self.clip.size % (unit := max(2, 2**vae_halvings)):
            raise ValueError(f"clip.size must be a multiple of {unit}")
        if self.evaluation.long_frames < 2 * self.clip.frames:
            raise ValueError("evaluation.long_frames must be at least twice clip.frames")
