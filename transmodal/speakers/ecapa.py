"""d-vectors from SpeechBrain's ECAPA-TDNN."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn import functional

from transmodal import hub
from transmodal.bundle import fill, load_tensors, save_tensors
from transmodal.config import validate
from transmodal.errors import InputError
from transmodal.files import read_json, write_json
from transmodal.media import SAMPLE_RATE
from transmodal.pickles import read_checkpoint
from transmodal.speakers.base import SpeakerEncoder
from transmodal.speakers.settings import EcapaShape

_SHORTEST = SAMPLE_RATE // 10  # The network's padding needs a few frames to mirror.


def speechbrain_classes() -> tuple[Any, Any]:
    """Its filterbank and ECAPA-TDNN."""
    from speechbrain.lobes.features import Fbank
    from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN
    from speechbrain.utils.importutils import DeprecatedModuleRedirect

    # Its redirects from old module names raise in any library that looks through sys.modules.
    for name, module in list(sys.modules.items()):
        if type(module) is DeprecatedModuleRedirect:
            del sys.modules[name]
    return Fbank, ECAPA_TDNN


class Ecapa(SpeakerEncoder):
    def __init__(self, shape: EcapaShape) -> None:
        super().__init__()
        filterbank, network = speechbrain_classes()
        self.shape, self.width = shape, shape.vector_width
        self.filterbank = filterbank(n_mels=shape.bands)
        self.network = network(
            shape.bands,
            lin_neurons=shape.vector_width,
            channels=[*[shape.channels] * 4, 3 * shape.channels],
            attention_channels=shape.attention_channels,
            se_channels=shape.attention_channels,
        )

    def directions(self, waveforms: Tensor) -> Tensor:
        """Unit vectors [batch, width] of waveforms that are equally long."""
        levels = self.filterbank(waveforms)
        kept = levels.mean(dim=(1, 2) if self.shape.keep_timbre else 1, keepdim=True)
        return functional.normalize(self.network(levels - kept)[:, 0], dim=1)

    def forward(self, samples: Tensor) -> Tensor:
        samples = functional.pad(samples, (0, max(0, _SHORTEST - len(samples))))
        vector: Tensor = self.directions(samples[None])[0] * self.width**0.5  # Of variance 1.
        return vector

    def save(self, folder: Path) -> None:
        write_json(folder / "ecapa.json", asdict(self.shape))
        save_tensors(folder / "model.safetensors", self.network.state_dict())


def load_ecapa(model: str) -> Ecapa:
    """From a folder that `save` wrote, or a SpeechBrain model's folder or hub name."""
    if not model:
        raise InputError("ecapa needs a model, such as ecapa:speechbrain/spkrec-ecapa-voxceleb")
    if (config := Path(model, "ecapa.json")).is_file():
        shape = validate(EcapaShape, read_json(config), str(config))
        weights, _ = load_tensors(Path(model, "model.safetensors"))
    else:
        # Its hyperparams.yaml is a program, so the sizes are read off the weights instead.
        weights = read_checkpoint(hub.download(model, "embedding_model.ckpt"))
        try:
            channels, bands, _ = weights["blocks.0.conv.conv.weight"].shape
            widths = (len(weights[f"{name}.conv.weight"]) for name in ("asp.tdnn.conv", "fc"))
            shape = EcapaShape(bands, channels, *widths)  # type: ignore[arg-type]
        except KeyError:
            raise InputError(f"{model}: not an ECAPA-TDNN") from None
    encoder = Ecapa(shape)
    fill(encoder.network, weights, model)
    return encoder
