"""The noise MLP as PyTorch trains it, in process or under `fairseq-train`."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from transmodal.water.noise import NoiseSettings
from transmodal.water.series import Floats


class NoiseNetwork(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, width), nn.Linear(width, width)
        self.output = nn.Linear(width, 1)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.output(self.second(self.first(features).tanh()).tanh())
        return output[:, 0]


def residual_loss(predicted: Tensor, residuals: Tensor, weights: Tensor) -> Tensor:
    """Nearly the absolute error, which NMAE counts."""
    errors = nn.functional.smooth_l1_loss(predicted, residuals, reduction="none", beta=0.1)
    return (weights * errors).mean()


def as_arrays(weights: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: each.double().numpy() for name, each in weights.items()}


def train_noise(
    examples: Mapping[str, Floats], settings: NoiseSettings, seed: int
) -> dict[str, Floats]:
    features, residuals, weights = (
        torch.from_numpy(examples[name]).float() for name in ("features", "residuals", "weights")
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = NoiseNetwork(features.shape[1], settings.width)
        batches = torch.randint(len(features), (settings.updates, settings.batch_size))
    optimizer = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    for update, batch in enumerate(batches):
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - update / len(batches))
        optimizer.zero_grad()
        residual_loss(network(features[batch]), residuals[batch], weights[batch]).backward()
        optimizer.step()
    return as_arrays(network.state_dict())
