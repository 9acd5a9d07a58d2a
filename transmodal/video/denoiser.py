"""The U-Net over time, told each frame's graph by cross-attention and by a painted layout."""

from typing import Any

import torch
from diffusers import MotionAdapter, UNet2DConditionModel, UNetMotionModel
from torch import Tensor, nn

from transmodal import hub
from transmodal.errors import InputError
from transmodal.nn.diffusion import Diffusion, Predict
from transmodal.nn.muon import mark_matrices
from transmodal.video.encoder import GraphEncoder, context_of
from transmodal.video.layout import Painter
from transmodal.video.settings import EncoderShape, UnetShape
from transmodal.video.vocabulary import Vocabulary
from transmodal.video.windows import Windows

STEPS = 1000
_UNGUIDED_SHARE = 0.1
_KNOWN_NOISE = 0.1  # A chunk continues from made frames, which are less clean than real ones.


def new_unet(shape: UnetShape, latent_channels: int, context_width: int) -> UNetMotionModel:
    inputs = 2 * latent_channels + 1 + shape.layout_channels
    if shape.inflate:
        return _inflated(shape.inflate, latent_channels, inputs)
    coarser = len(shape.channels) - 1
    return UNetMotionModel(
        in_channels=inputs,
        out_channels=latent_channels,
        down_block_types=("DownBlockMotion", *["CrossAttnDownBlockMotion"] * coarser),
        up_block_types=(*["CrossAttnUpBlockMotion"] * coarser, "UpBlockMotion"),
        block_out_channels=tuple(shape.channels),
        layers_per_block=shape.blocks,
        norm_num_groups=min(32, shape.channels[0] // 4),
        cross_attention_dim=context_width,
        num_attention_heads=shape.heads,
        motion_num_attention_heads=shape.heads,
        use_linear_projection=True,
    )


def _inflated(name: str, latent_channels: int, inputs: int) -> UNetMotionModel:
    """It starts as the image model on each frame: all that is added is zero at first."""
    image = hub.diffusers_part(UNet2DConditionModel, name, "unet")
    config = image.config
    if config.in_channels != latent_channels:
        raise InputError(
            f"{name}: takes {config.in_channels} latent channels, not {latent_channels}"
        )
    motion = MotionAdapter(
        block_out_channels=config.block_out_channels,
        motion_layers_per_block=config.layers_per_block,
        motion_norm_num_groups=config.norm_num_groups,
        motion_num_attention_heads=config.num_attention_heads or config.attention_head_dim,
    )
    for part, weight in motion.named_parameters():
        if ".proj_out." in part:
            nn.init.zeros_(weight)
    unet = UNetMotionModel.from_unet2d(image, motion)
    added = (0, 0, 0, 0, 0, inputs - latent_channels)
    unet.conv_in.weight = nn.Parameter(nn.functional.pad(unet.conv_in.weight, added))
    unet.register_to_config(in_channels=inputs)
    return unet.train()


def _mask_padding(_: nn.Module, given: Any, named: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """This U-Net takes no mask for its context, so one is made from the tokens that are zero."""
    return given, named | {"attention_mask": named["encoder_hidden_states"].any(dim=2)[:, None]}


class Denoiser(nn.Module):
    """Latents are [window, frame, channel, row, column]."""

    def __init__(
        self, unet: UNetMotionModel, shape: UnetShape, graphs: EncoderShape, vocabulary: Vocabulary
    ) -> None:
        super().__init__()
        self.unet, self.encoder = unet, GraphEncoder(graphs, vocabulary)
        self.encoder.requires_grad_(not shape.freeze_encoder)
        width, channels = graphs.graph_width, shape.layout_channels
        self.context = nn.Linear(width, unet.config.cross_attention_dim, bias=False)
        self.no_graph = nn.Parameter(torch.randn(width))
        self.painter = Painter(vocabulary, width, channels) if channels else None
        self.diffusion = Diffusion(STEPS)
        for name, part in unet.named_modules():
            if name.endswith(".attn2") and "motion_modules" not in name:
                part.register_forward_pre_hook(_mask_padding, with_kwargs=True)
        mark_matrices(
            self.encoder, unet.down_blocks, unet.mid_block, unet.up_blocks, convolutions=True
        )

    def conditions(
        self, windows: Windows, known: Tensor, known_count: Tensor, is_guided: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What goes in beside the noisy latents: more channels, and each frame's context."""
        encoded = self.encoder(windows)
        tokens, guided = context_of(encoded), is_guided.view(-1, 1, 1, 1)
        no_graph = nn.functional.pad(self.no_graph[None], (0, 0, 0, tokens.shape[2] - 1))
        is_known = torch.arange(known.shape[1], device=known.device) < known_count[:, None]
        mask = is_known[..., None, None, None].to(known.dtype).expand_as(known[:, :, :1])
        channels = [known * mask, mask]
        if self.painter is not None:
            boxes = windows.boxes.where(guided, torch.nan)
            channels.append(self.painter(windows.words, encoded.objects, boxes, known))
        return torch.cat(channels, dim=2), self.context(tokens.where(guided, no_graph))

    def _predictor(self, channels: Tensor, context: Tensor) -> Predict:
        def predict(noisy: Tensor, steps: Tensor) -> Tensor:
            inputs = torch.cat([noisy, channels], dim=2).transpose(1, 2)
            velocity: Tensor = self.unet(inputs, steps, context.flatten(0, 1)).sample
            return velocity.transpose(1, 2)

        return predict

    def losses(self, latents: Tensor, known_count: Tensor, **parts: Tensor) -> dict[str, Tensor]:
        known = latents + _KNOWN_NOISE * torch.rand_like(
            latents[:, :1, :1, :1, :1]
        ) * torch.randn_like(latents)
        is_guided = torch.rand(len(latents), device=latents.device) >= _UNGUIDED_SHARE
        predict = self._predictor(*self.conditions(Windows(**parts), known, known_count, is_guided))
        errors = self.diffusion.errors(predict, latents, weighted=False)[0].mean(dim=(2, 3, 4))
        is_new = torch.arange(latents.shape[1], device=latents.device) >= known_count[:, None]
        return {"denoising": errors[is_new].mean()}

    def sample(
        self, windows: Windows, noise: Tensor, known: Tensor, steps: int, guidance: float
    ) -> Tensor:
        """Continue the frames `known`, of which there may be none."""
        count, copies = known.shape[1], 1 if guidance == 1 else 2
        padded = torch.cat([known, noise[:, count:]], dim=1).repeat(copies, 1, 1, 1, 1)
        rows = torch.arange(len(padded), device=noise.device)
        both = Windows(*(each[rows % len(noise)] for each in windows))
        predict = self._predictor(
            *self.conditions(both, padded, torch.full_like(rows, count), rows < len(noise))
        )

        def guided(noisy: Tensor, step: Tensor) -> Tensor:
            # Known frames are noised afresh, as the network met them in training.
            noisy = torch.cat(
                [self.diffusion.noised(known, noise[:, :count], step), noisy[:, count:]], dim=1
            )
            told, *untold = predict(torch.cat([noisy] * copies), step.repeat(copies)).chunk(copies)
            return untold[0].lerp(told, guidance) if untold else told

        return torch.cat([known, self.diffusion.sampled(guided, noise, steps)[:, count:]], dim=1)
