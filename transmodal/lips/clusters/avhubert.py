"""AV-HuBERT (Shi et al., 2022): one Transformer over sound and mouth, which predicts clusters."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.lips.clusters.scenes import FRAME_SAMPLES
from transmodal.lips.clusters.settings import POSITION_GROUPS, AvHubertShape
from transmodal.lips.front import VisualFront
from transmodal.media import SAMPLE_RATE, Waveform
from transmodal.nn.muon import mark_matrices
from transmodal.nn.sequences import first_frames
from transmodal.nn.transformer import Block, attend_all

_BANDS, _STACKED, _WINDOW, _FFT = 26, 4, 400, 512
SOUND_WIDTH = _BANDS * _STACKED
_TEMPERATURE = 0.1


@cache
def _filters() -> Tensor:
    """HTK's triangles with their corners on whole bins, as the published models were given."""
    mels = np.linspace(0, np.log10(1 + SAMPLE_RATE / 2 / 700), _BANDS + 2)
    corners = np.floor((_FFT + 1) * 700 * (10**mels - 1) / SAMPLE_RATE)
    bins = np.arange(_FFT // 2 + 1)
    triangles = [np.interp(bins, corners[band : band + 3], [0, 1, 0]) for band in range(_BANDS)]
    return torch.tensor(np.array(triangles).T, dtype=torch.float32)


def filterbanks(sound: Waveform) -> Tensor:
    """[frames, SOUND_WIDTH]: four log spectra for each frame, normalised together."""
    samples, hop = torch.from_numpy(sound) * 32767, FRAME_SAMPLES // _STACKED
    emphasised = samples - 0.97 * functional.pad(samples, (1, -1))
    windows = functional.pad(emphasised, (0, _WINDOW - hop)).unfold(0, _WINDOW, hop)
    power = torch.view_as_real(torch.fft.rfft(windows, _FFT)).square().sum(dim=2) / _FFT
    stacked = (power @ _filters()).clamp(min=2.2e-16).log().reshape(-1, SOUND_WIDTH)
    return functional.layer_norm(stacked, (SOUND_WIDTH,))


class AvHubert(nn.Module):
    def __init__(self, shape: AvHubertShape, clusters: int) -> None:
        super().__init__()
        self.shape, width, kernel = shape, shape.width, shape.position_kernel
        self.front = VisualFront(shape, nn.PReLU)
        self.from_mouths = nn.Linear(self.front.width, width)
        self.from_sound = nn.Linear(SOUND_WIDTH, width)
        self.fusion = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, width))
        self.positions = nn.Conv1d(
            width, width, kernel, padding=kernel // 2, groups=POSITION_GROUPS
        )
        self.norm = nn.LayerNorm(width)
        sizes = width, shape.heads, shape.hidden, shape.dropout
        self.blocks = nn.ModuleList(
            Block(*sizes, activation=functional.gelu, post_norm=shape.post_norm)
            for _ in range(shape.layers)
        )
        self.final = nn.Linear(width, shape.final_width)
        self.clusters = nn.Parameter(torch.randn(clusters, shape.final_width) * 0.1)
        mark_matrices(self.blocks)

    def forward(
        self, valid: Tensor, mouths: Tensor | None, sound: Tensor | None, layer: int = 0
    ) -> Tensor:
        """A layer's states; for layer 0, unit vectors to compare with `cluster_vectors`."""
        absent = self.norm.weight.new_zeros(*valid.shape, self.shape.width)
        heard = absent if sound is None else self.from_sound(sound)
        seen = absent if mouths is None else self.from_mouths(self.front(mouths, valid))
        x: Tensor = self.fusion(torch.cat([heard, seen], dim=2)) * valid[:, :, None]
        x = x + functional.gelu(self.positions(x.mT)[:, :, : x.shape[1]]).mT
        x = self.norm(x) if self.shape.post_norm else x
        for block in list(self.blocks)[: layer or None]:
            x = block(x, attend_all(valid))
        if layer:
            return x
        return functional.normalize(self.final(x if self.shape.post_norm else self.norm(x)), dim=2)

    def cluster_vectors(self) -> Tensor:
        return functional.normalize(self.clusters, dim=1)

    def losses(
        self,
        lengths: Tensor,
        labels: Tensor,
        mouths: Tensor | None = None,
        sound: Tensor | None = None,
    ) -> dict[str, Tensor]:
        valid = first_frames(lengths, labels.shape[1])
        logits = self(valid, mouths, sound)[valid] @ self.cluster_vectors().T / _TEMPERATURE
        return {"clusters": functional.cross_entropy(logits.float(), labels[valid])}
