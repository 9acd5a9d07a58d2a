"""What a speech-to-unit translator hears: filterbanks, or the unit encoder's features."""

from collections.abc import Sequence

import torch
from torch import Tensor

from transmodal.media import Waveform
from transmodal.nn.spectra import mel_power
from transmodal.units.quantiser import Quantiser

_BANDS = 80


def source_width(source: str, centroids: Tensor) -> int:
    return {"units": 0, "filterbanks": _BANDS, "features": centroids.shape[1]}[source]


def source_frames(source: str, quantiser: Quantiser, waveforms: Sequence[Waveform]) -> list[Tensor]:
    """Frames [time, width] of about unit variance, on the CPU."""
    if source == "features":
        return [(each / each.std()).cpu() for each in quantiser.points(waveforms)]
    levels = [(mel_power(torch.from_numpy(each), _BANDS) + 1e-6).log().T for each in waveforms]
    return [(each - each.mean(dim=0)) / (each.std(dim=0) + 0.1) for each in levels]
