"""Retrieval, the Fréchet distance between sets of videos, and the smoothness of long ones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from transmodal.errors import InputError
from transmodal.pictures import Pixels

CANDIDATES = 100
_I3D_SIZE = 224


def retrieved(graphs: Tensor, clips: Tensor, identities: Sequence[int]) -> list[bool]:
    """Whether each graph's nearest clip, among its hundred, has the same graph."""
    found: list[bool] = []
    same = torch.tensor(identities)
    for rows in torch.arange(len(graphs)).split(CANDIDATES):
        if len(rows) == CANDIDATES or not found:  # Fewer would be easier.
            nearest = rows[(graphs[rows] @ clips[rows].T).argmax(dim=1)]
            found += (same[nearest] == same[rows]).tolist()
    return found


def frechet_distance(first: Tensor, second: Tensor) -> float:
    """Between the Gaussians fitted to two sets of vectors."""
    a, b = (
        (each - each.mean(dim=0)).double() / max(len(each) - 1, 1) ** 0.5
        for each in (first, second)
    )
    # The trace of the root of the covariances' product, without forming either.
    shared = torch.linalg.svdvals(a @ b.T).sum()
    means = (first.mean(dim=0) - second.mean(dim=0)).square().sum()
    return float(means + a.square().sum() + b.square().sum() - 2 * shared)


class I3d:
    """The user's ONNX export: [clip, colour, frame, 224, 224] from -1 to 1, to logits."""

    def __init__(self, path: Path) -> None:
        import onnxruntime

        try:
            self._session = onnxruntime.InferenceSession(path)
        except Exception as error:  # Its errors share no base class.
            raise InputError(f"{path}: not an ONNX model ({str(error)[:120]})") from error

    def __call__(self, clips: Sequence[Pixels] | Pixels) -> Tensor:
        name, logits = self._session.get_inputs()[0].name, []
        for clip in clips:
            pixels = torch.tensor(clip).permute(3, 0, 1, 2) / 127.5 - 1
            resized = torch.nn.functional.interpolate(pixels, _I3D_SIZE, mode="bilinear")
            logits.append(self._session.run(None, {name: resized[None].numpy()})[0].ravel())
        return torch.tensor(np.stack(logits))


def seam_ratio(chunks: Sequence[Pixels]) -> float:
    """The mean change from frame to frame across chunks [video, frame, ...], over that within."""
    frames = np.concatenate(chunks, axis=1).astype(np.int16)
    changes = np.abs(np.diff(frames, axis=1)).mean(axis=(0, 2, 3, 4))
    seams = np.cumsum([each.shape[1] for each in chunks[:-1]]) - 1
    return float(changes[seams].mean() / max(np.delete(changes, seams).mean(), 1e-9))
