"""What a video bundle's config says. Reading it needs no PyTorch."""

from dataclasses import dataclass
from typing import Any

from transmodal.bundle import CONFIG_FILE, Bundle
from transmodal.config import Settings, validate
from transmodal.errors import InputError
from transmodal.video.settings import (
    ClipShape,
    EncoderShape,
    PlannerShape,
    Sampling,
    SgClipShape,
    UnetShape,
)
from transmodal.video.vocabulary import Vocabulary

MOST_FRAMES = 1_000_000


@dataclass
class ImageEncoderSettings(Settings):
    kind: str = "latents"
    model: str = ""


@dataclass
class Description:
    clip: ClipShape
    vocabulary: Vocabulary
    sampling: Sampling
    encoder: EncoderShape
    image_encoder: ImageEncoderSettings
    feature_channels: int
    sgclip: SgClipShape
    planner: PlannerShape | None
    denoiser: UnetShape
    vae: dict[str, Any]  # diffusers' configs.
    unet: dict[str, Any]

    @classmethod
    def of(cls, bundle: Bundle) -> Description:
        if (system := bundle.config.get("system")) != "video":
            raise InputError(f"{bundle.folder}: is a {system} model, which makes no video")
        return validate(cls, bundle.config.get("video"), str(bundle.folder / CONFIG_FILE))


def check_length(frames: int) -> None:
    if not 1 <= frames <= MOST_FRAMES:
        raise InputError(f"--frames must be from 1 to {MOST_FRAMES}")
