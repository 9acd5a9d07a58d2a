"""Encoders that turn a scene into 25 feature frames a second."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal import registry
from transmodal.bundle import Bundle, new_bundle, save_tensors
from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_json, write_json
from transmodal.lips.clusters.avhubert import AvHubert, filterbanks
from transmodal.lips.clusters.scenes import FRAME_SAMPLES, Scene
from transmodal.lips.clusters.settings import AvHubertShape
from transmodal.lips.measures import lip_shapes
from transmodal.lips.parts import described, loaded
from transmodal.lips.search import device_of

_WEIGHTS_FILE, _SPEECH_FILE = "avhubert.safetensors", "speech.json"


class ClipEncoder(Protocol):
    """Registered in `transmodal.clip_encoders` and built as `cls(model, layer)`."""

    sees: ClassVar[bool]
    hears: ClassVar[bool]  # One that does both must also work with either alone.
    centroids: Tensor | None  # Its own clusters; without them, k-means finds some.

    def encode(self, scene: Scene) -> Tensor:
        """Features [frames, width]."""

    def save(self, folder: Path) -> None:
        """Write what `cls(str(folder), layer)` needs to give the same features."""

    def to(self, device: torch.device, /) -> Any: ...


@dataclass
class AvHubertDescription(Settings):
    shape: AvHubertShape
    clusters: int  # 0 where the checkpoint had no head to predict them.

    def save(self, folder: Path, weights: Mapping[str, Tensor]) -> None:
        with new_bundle(folder, "avhubert", asdict(self)) as partial:
            save_tensors(partial / _WEIGHTS_FILE, weights)


class AvHubertEncoder(nn.Module):
    """A bundle from `transmodal import --avhubert`, or from the clusters recipe."""

    sees = hears = True

    def __init__(self, model: str | Bundle, layer: int = 0) -> None:
        super().__init__()
        bundle = model if isinstance(model, Bundle) else Bundle.open(model)
        self._stored = described(bundle, AvHubertDescription, "avhubert")
        shape, self._layer = self._stored.shape, layer
        if layer > shape.layers or not (layer or self._stored.clusters):
            cause = f"has no layer {layer}" if layer else "does not predict clusters"
            raise InputError(f"{bundle.folder}: {cause}; choose a layer from 1 to {shape.layers}")
        network = AvHubert(shape, self._stored.clusters)
        self.network = loaded(network, bundle.folder / _WEIGHTS_FILE, torch.device("cpu"))
        self.centroids = None if layer else network.cluster_vectors().detach()

    @torch.inference_mode()
    def encode(self, scene: Scene) -> Tensor:
        device = device_of(self)
        mouths = None if scene.mouths is None else torch.from_numpy(scene.mouths)[None].to(device)
        sound = None if scene.sound is None else filterbanks(scene.sound)[None].to(device)
        frames = next(each.shape[1] for each in (mouths, sound) if each is not None)
        valid = torch.ones(1, frames, dtype=torch.bool, device=device)
        features: Tensor = self.network(valid, mouths, sound, self._layer)[0]
        return features

    def save(self, folder: Path) -> None:
        self._stored.save(folder, self.network.state_dict())


class SpeechEncoder:
    """Any of the speech `encoders`, named as `KIND[:MODEL]`: `whisper:openai/whisper-base`."""

    sees, hears, centroids = False, True, None

    def __init__(self, model: str, layer: int) -> None:
        self._kind, _, name = model.partition(":")
        if Path(model, _SPEECH_FILE).is_file():
            self._kind, name = read_json(Path(model, _SPEECH_FILE)), str(Path(model, "speech"))
        self._encoder = registry.get("encoders", self._kind)(name, layer)
        self._device = torch.device("cpu")

    def to(self, device: torch.device) -> None:
        self._encoder.to(device)
        self._device = device

    @torch.inference_mode()
    def encode(self, scene: Scene) -> Tensor:
        assert scene.sound is not None
        samples = torch.from_numpy(scene.sound).to(self._device)
        (features,) = self._encoder.encode([samples / samples.abs().max().clamp(min=1e-4)])
        return functional.adaptive_avg_pool1d(features.T, len(samples) // FRAME_SAMPLES).T

    def save(self, folder: Path) -> None:
        write_json(folder / _SPEECH_FILE, self._kind)
        self._encoder.save(folder / "speech")


class DctEncoder(nn.Module):
    """`lip_shapes` as features. It has no model."""

    sees, hears, centroids = True, False, None

    def __init__(self, model: str = "", layer: int = 0) -> None:
        super().__init__()

    def encode(self, scene: Scene) -> Tensor:
        assert scene.mouths is not None
        return torch.from_numpy(lip_shapes(scene.mouths))

    def save(self, folder: Path) -> None:
        folder.mkdir()
