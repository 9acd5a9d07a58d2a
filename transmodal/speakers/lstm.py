"""The LSTM d-vector (Wan et al., 2018), as AV2AV and Resemblyzer store it."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.bundle import fill, load_tensors, save_tensors
from transmodal.errors import InputError
from transmodal.nn.spectra import HOP, mel_power
from transmodal.pickles import read_checkpoint
from transmodal.speakers.base import SpeakerEncoder

_BANDS, _WINDOW, _STEP = 40, 160, 80
_LEAST_COVERED = 120  # Frames of speech that a last window needs.
_QUIETEST = 10 ** (-30 / 20)


class LstmEncoder(SpeakerEncoder):
    width = 256

    def __init__(self, model: str) -> None:
        """`model` is the checkpoint, or a folder that `save` wrote."""
        super().__init__()
        if not model:
            raise InputError("lstm needs a checkpoint, such as lstm:encoder.pt")
        self.lstm = nn.LSTM(_BANDS, self.width, 3, batch_first=True)
        self.linear = nn.Linear(self.width, self.width)
        if Path(model).is_dir():
            weights, _ = load_tensors(Path(model, "model.safetensors"))
        else:
            stored = read_checkpoint(Path(model)).get("model_state", {})
            weights = {name: stored[name] for name in stored if not name.startswith("similarity")}
        fill(self, weights, model)

    def forward(self, samples: Tensor) -> Tensor:
        samples = samples * (_QUIETEST / samples.square().mean().sqrt().clamp(min=1e-8)).clamp(1)
        count = 1 + max(0, len(samples) // HOP - _LEAST_COVERED) // _STEP
        power = mel_power(functional.pad(samples, (0, _WINDOW * HOP)), _BANDS)
        windows = power.unfold(1, _WINDOW, _STEP)[:, :count].permute(1, 2, 0)
        _, (states, _) = self.lstm(windows)
        vectors = functional.normalize(torch.relu(self.linear(states[-1])), dim=1)
        return functional.normalize(vectors.mean(dim=0), dim=0)

    def save(self, folder: Path) -> None:
        weights = {name: weight.clone() for name, weight in self.state_dict().items()}
        save_tensors(folder / "model.safetensors", weights)
