"""What SGClip sees of a frame. Registered in `transmodal.image_encoders`."""

from typing import Protocol

import torch
from torch import Tensor

from transmodal import hub
from transmodal.errors import InputError
from transmodal.pictures import Pixels

_GRID = 4
_BATCH = 16


class ImageEncoder(Protocol):
    def __init__(self, model: str, device: torch.device) -> None: ...

    def __call__(self, frames: Pixels, latents: Tensor) -> Tensor:
        """[frame, channel, row, column]"""


class Latents:
    """The autoencoder's own, which cost nothing more."""

    def __init__(self, model: str, device: torch.device) -> None:
        pass

    def __call__(self, frames: Pixels, latents: Tensor) -> Tensor:
        return latents


class VisionTransformer:
    """The patches of CLIP, DINOv2 or another ViT of transformers, frozen, and pooled to a grid."""

    def __init__(self, model: str, device: torch.device) -> None:
        from transformers import AutoModel

        if not model:
            raise InputError("the image encoder vit needs a model, such as facebook/dinov2-small")
        whole = hub.pretrained(AutoModel, model)
        self._network = getattr(whole, "vision_model", whole).eval().to(device)
        self._size = min(self._network.config.image_size, 224)
        stated = hub.preprocessing(model)
        self._mean, self._spread = (
            torch.tensor(stated[name], device=device)[:, None, None]
            for name in ("image_mean", "image_std")
        )

    @torch.no_grad()
    def __call__(self, frames: Pixels, latents: Tensor) -> Tensor:
        side, grids = self._size // self._network.config.patch_size, []
        for batch in torch.tensor(frames).split(_BATCH):
            pixels = batch.to(self._mean).permute(0, 3, 1, 2) / 255
            pixels = torch.nn.functional.interpolate(
                pixels, self._size, mode="bicubic", antialias=True
            )
            states = self._network((pixels - self._mean) / self._spread).last_hidden_state
            patches = torch.nn.functional.layer_norm(states[:, -side * side :], states.shape[2:])
            grids.append(
                torch.nn.functional.adaptive_avg_pool2d(
                    patches.mT.unflatten(2, (side, side)), _GRID
                )
            )
        return torch.cat(grids)
