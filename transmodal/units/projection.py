"""The space in which frames are clustered."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

_SHRINKAGE = 0.03  # Keeps directions that perturbation happens to spare from being blown up.


@dataclass(frozen=True)
class Projection:
    mean: Tensor
    matrix: Tensor

    def __call__(self, frames: Tensor) -> Tensor:
        return functional.normalize((frames - self.mean) @ self.matrix, dim=1)


def standardising(frames: Tensor) -> Projection:
    return Projection(frames.mean(dim=0), torch.diag(1 / (frames.std(dim=0) + 1e-6)))


def voice_invariant(frames: Tensor, changes: Tensor, dimensions: int) -> Projection:
    """Keep the directions in which speech varies most, relative to how far `changes` move it.

    `changes` are differences between frames and their perturbed copies. This is linear
    discriminant analysis in which each moment of speech is a class.
    """
    standard = standardising(frames)
    scale = standard.matrix.double()
    total = scale @ torch.cov(frames.T).double() @ scale
    within = scale @ (changes.T @ changes).double() @ scale / (2 * len(changes))
    within += _SHRINKAGE * within.diagonal().mean() * torch.eye(len(within))
    variances, axes = torch.linalg.eigh(within)
    whitening = axes * variances.rsqrt()
    _, directions = torch.linalg.eigh(whitening.T @ total @ whitening)
    return Projection(standard.mean, (scale @ whitening @ directions[:, -dimensions:]).float())


def as_embeddings(centroids: Tensor, width: int) -> Tensor:
    """The centroids turned at random into `width` dimensions, with variance 1."""
    side = max(centroids.shape[1], width)
    rotation = torch.linalg.qr(torch.randn(side, side)).Q[: centroids.shape[1], :width]
    points: Tensor = (centroids - centroids.mean(dim=0)) @ rotation
    return points / points.std()
