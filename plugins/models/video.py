"""`--arch frame_vae`, `sgclip`, `layout_planner` and `video_unet`.

diffusers and torch-geometric are slow to import, so only building a model does.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model

from transmodal.bundle import fill, load_tensors
from transmodal.config import field_values
from transmodal.video.settings import (
    AutoencoderShape,
    EncoderShape,
    PlannerShape,
    SgClipShape,
    UnetShape,
)

from .lips import LossesModel


@dataclass
class FrameVaeConfig(FairseqDataclass, AutoencoderShape):
    pass


@register_model("frame_vae", dataclass=FrameVaeConfig)
class FrameVaeModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: FrameVaeConfig, task: Any) -> FrameVaeModel:
        from transmodal.video.autoencoder import Autoencoder, new_vae

        return cls(Autoencoder(new_vae(field_values(AutoencoderShape, cfg))))


@dataclass
class SgClipConfig(FairseqDataclass, SgClipShape, EncoderShape):
    pass


@register_model("sgclip", dataclass=SgClipConfig)
class SgClipModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: SgClipConfig, task: Any) -> SgClipModel:
        from transmodal.video.sgclip import SgClip

        shapes, store = (
            (field_values(SgClipShape, cfg), field_values(EncoderShape, cfg)),
            task.store,
        )
        return cls(SgClip(*shapes, store.vocabulary, store.channels(store.feature_name)))


@dataclass
class LayoutPlannerConfig(FairseqDataclass, PlannerShape):
    pass


@register_model("layout_planner", dataclass=LayoutPlannerConfig)
class LayoutPlannerModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: LayoutPlannerConfig, task: Any) -> LayoutPlannerModel:
        from transmodal.video.planner import Planner

        shape, store = field_values(PlannerShape, cfg), task.store
        return cls(Planner(shape, store.vocabulary, store.clip.frames, store.channels("latents")))


@dataclass
class VideoUnetConfig(FairseqDataclass, UnetShape, EncoderShape):
    encoder_weights: str = field(default="", metadata={"help": "SGClip's safetensors"})


@register_model("video_unet", dataclass=VideoUnetConfig)
class VideoUnetModel(LossesModel):
    @classmethod
    def build_model(cls, cfg: VideoUnetConfig, task: Any) -> VideoUnetModel:
        from transmodal.video.denoiser import Denoiser, new_unet

        shape, graphs = field_values(UnetShape, cfg), field_values(EncoderShape, cfg)
        unet = new_unet(shape, task.store.channels("latents"), graphs.graph_width)
        network = Denoiser(unet, shape, graphs, task.store.vocabulary)
        if cfg.encoder_weights:
            stored = load_tensors(Path(cfg.encoder_weights), "encoder.")[0]
            weights = {name.partition(".")[2]: each for name, each in stored.items()}
            fill(network.encoder, weights, cfg.encoder_weights)
        return cls(network)
