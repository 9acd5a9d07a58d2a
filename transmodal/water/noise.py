"""The noise: an MLP on the present readings, for what the trend leaves. Predicting is NumPy's."""

from dataclasses import dataclass

import numpy as np

from transmodal.water.cases import Cases
from transmodal.water.inputs import clock, excursions, present_values
from transmodal.water.series import Floats


def noise_features(cases: Cases) -> Floats:
    """The readings, and how they differ from the last half day and from the anchor's."""
    relative = [excursions(cases.basis), present_values(cases.changes), clock(cases.changes)]
    age = np.log1p(cases.age.clip(max=30))
    return np.column_stack([*relative, present_values(cases.basis) / 4, clock(cases.basis), age])


@dataclass(frozen=True)
class NoiseSettings:
    width: int = 32
    weight_decay: float = 0.3
    updates: int = 400
    learning_rate: float = 0.005
    batch_size: int = 256


@dataclass(frozen=True)
class Noise:
    layers: dict[str, Floats]  # `NoiseNetwork`'s weights.
    scale: float  # 0 if the network does not help.

    def predict(self, features: Floats) -> Floats:
        if not self.scale:
            return np.zeros(len(features))
        for name in ("first", "second", "output"):
            features = features @ self.layers[f"{name}.weight"].T + self.layers[f"{name}.bias"]
            features = features if name == "output" else np.tanh(features)
        return self.scale * features[:, 0]
