"""Muon (Jordan et al., 2024) for weight matrices, and AdamW for all other parameters.

PyTorch's own Muon multiplies in bfloat16, which most CPUs emulate slowly, and takes matrices only.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def mark_matrices(*modules: nn.Module, convolutions: bool = False) -> None:
    """Choose the weights of the linear layers below `modules` for orthogonal updates."""
    for module in modules:
        for layer in module.modules():
            if isinstance(layer, nn.Linear) or (convolutions and isinstance(layer, nn.Conv2d)):
                layer.weight.orthogonal_updates = True  # type: ignore[attr-defined]


def _orthogonalise(matrices: Tensor) -> Tensor:
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x


class Muon(torch.optim.AdamW):
    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for parameter in parameters:
            marked = getattr(parameter, "orthogonal_updates", False)
            (matrices if marked else others).append(parameter)
        groups = [{"params": others}, {"params": matrices}]
        super().__init__(groups, lr, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups.pop()
        try:
            super().step(closure)
        finally:
            self.param_groups.append(group)
        by_shape = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                by_shape[len(matrix), matrix[0].numel()].append(matrix)
        for shape, matrices in by_shape.items():
            updates = _orthogonalise(
                torch.stack([self._look_ahead(each).flatten(1) for each in matrices])
            )
            # Scaled to the size of an AdamW update, so that one learning rate serves both.
            rate = group["lr"] * 0.2 * max(shape) ** 0.5
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update.reshape_as(matrix), alpha=rate
                )

    def _look_ahead(self, matrix: Tensor) -> Tensor:
        assert matrix.grad is not None
        state = self.state[matrix]
        if not state:
            # AdamW expects a step count in every state that it loads.
            state.update(momentum=torch.zeros_like(matrix), step=torch.zeros(()))
        state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
        return matrix.grad.lerp(state["momentum"], _MOMENTUM)
