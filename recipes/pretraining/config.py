"""The keys of conf/hubert/*.yaml."""

from dataclasses import dataclass
from typing import Literal

from transmodal.config import Settings
from transmodal.recipes.speech.config import AudioConfig
from transmodal.recipes.training import TrainingSettings


@dataclass
class HubertShape(Settings):
    """Options of fairseq's model, by its names."""

    encoder_layers: int
    encoder_embed_dim: int
    encoder_ffn_embed_dim: int
    encoder_attention_heads: int
    extractor_mode: Literal["default", "layer_norm"]
    layer_norm_first: bool
    conv_pos: int
    final_dim: int
    dropout: float
    attention_dropout: float
    dropout_input: float
    encoder_layerdrop: float
    feature_grad_mult: float
    mask_prob: float
    mask_length: int

    def check(self) -> None:
        self.require_positive("encoder_layers", "encoder_attention_heads", "mask_prob")
        if self.encoder_embed_dim % 16 or self.encoder_embed_dim % self.encoder_attention_heads:
            raise ValueError("encoder_embed_dim must be a multiple of 16, and of the heads")


@dataclass
class Clustering(Settings):
    layer: int  # Of the previous round's model; 0 for MFCC.
    units: int

    def check(self) -> None:
        if self.units < 2:
            raise ValueError("units must be 2 or more")


@dataclass
class Round(Clustering):
    updates: float  # As a multiple of training.updates.


@dataclass
class HubertConfig(AudioConfig):
    alignments: str
    max_frames: int
    rounds: list[Round]
    codebook: Clustering
    convolution_channels: int
    crop_seconds: float
    unmasked_weight: float
    feature_penalty: float
    model: HubertShape
    training: TrainingSettings

    def check(self) -> None:
        super().check()
        self.require_positive("convolution_channels", "crop_seconds")
        layers = [each.layer for each in (*self.rounds, self.codebook)]
        if layers[0] or not self.rounds:
            raise ValueError("rounds must start with one on layer 0, which is MFCC")
        if not all(1 <= layer <= self.model.encoder_layers for layer in layers[1:]):
            raise ValueError(f"later layers must be from 1 to {self.model.encoder_layers}")
        if any(each.units > self.max_frames for each in (*self.rounds, self.codebook)):
            raise ValueError("max_frames must be at least the number of units")
        if self.training.optimizer != "adam":
            raise ValueError("training.optimizer must be adam")
