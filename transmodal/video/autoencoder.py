"""Between frames and latents."""

import numpy as np
import torch
from diffusers import AutoencoderKL
from torch import Tensor, nn

from transmodal.nn.muon import mark_matrices
from transmodal.pictures import Pixels
from transmodal.video.settings import AutoencoderShape

_KL_WEIGHT = 1e-4
_PIXELS_AT_A_TIME = 1 << 16


def new_vae(shape: AutoencoderShape) -> AutoencoderKL:
    levels = len(shape.channels)
    return AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * levels,
        up_block_types=("UpDecoderBlock2D",) * levels,
        block_out_channels=tuple(shape.channels),
        latent_channels=shape.latent_channels,
        norm_num_groups=1,
        mid_block_add_attention=False,
    )


def _signed(frames: Tensor) -> Tensor:
    return frames.permute(0, 3, 1, 2) / 127.5 - 1


class Autoencoder(nn.Module):
    """Its latents have zero mean and unit variance, once it is calibrated."""

    centre: Tensor
    spread: Tensor

    def __init__(self, vae: AutoencoderKL) -> None:
        super().__init__()
        self.vae = vae.to(memory_format=torch.channels_last)
        self.register_buffer("centre", torch.zeros(vae.config.latent_channels, 1, 1))
        self.register_buffer("spread", torch.ones(()))
        for half in (vae.encoder.down_blocks, vae.decoder.up_blocks):
            mark_matrices(half, convolutions=True)
        mark_matrices(vae.encoder.mid_block, vae.decoder.mid_block, convolutions=True)

    @property
    def shrink(self) -> int:
        return int(2 ** (len(self.vae.config.block_out_channels) - 1))

    def losses(self, frames: Tensor) -> dict[str, Tensor]:
        pixels = _signed(frames)
        posterior = self.vae.encode(pixels).latent_dist
        errors = self.vae.decode(posterior.sample()).sample - pixels
        return {
            "pixels": (errors**2 + errors.abs() / 10).mean(),
            "kl": _KL_WEIGHT * posterior.kl().mean() / posterior.mean[0].numel(),
        }

    def calibrate(self, frames: Pixels) -> None:
        latents = self.encode(frames) * self.spread + self.centre
        self.centre = latents.mean(dim=(0, 2, 3))[:, None, None]
        self.spread = (latents - self.centre).std()

    @torch.no_grad()
    def encode(self, frames: Pixels) -> Tensor:
        batches = torch.tensor(frames).split(1 + _PIXELS_AT_A_TIME // frames.shape[1] ** 2)
        means = [
            self.vae.encode(_signed(each.to(self.centre))).latent_dist.mean for each in batches
        ]
        return ((torch.cat(means) - self.centre) / self.spread).contiguous()

    @torch.no_grad()
    def decode(self, latents: Tensor) -> Pixels:
        count = 1 + _PIXELS_AT_A_TIME // (self.shrink * latents.shape[-1]) ** 2
        batches = (latents * self.spread + self.centre).split(count)
        pixels = torch.cat([self.vae.decode(each).sample for each in batches])
        levels = (127.5 * pixels.permute(0, 2, 3, 1) + 128).clamp(0, 255)
        return np.ascontiguousarray(levels.byte().cpu().numpy())
