"""From a scene to one cluster ID for each frame."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import torch

from transmodal import registry
from transmodal.bundle import load_tensors, save_tensors
from transmodal.config import validate
from transmodal.files import atomic_folder, digest, digest_values, read_json, write_json
from transmodal.lips.clusters.encoders import ClipEncoder
from transmodal.lips.clusters.scenes import Scene
from transmodal.lips.clusters.settings import EncoderSettings
from transmodal.runtime import pick_device
from transmodal.units.projection import Projection, standardising
from transmodal.units.quantiser import fit_centroids
from transmodal.units.sequences import Integers

_SETTINGS_FILE, _CODEBOOK_FILE = "encoder.json", "codebook.safetensors"


def _encoder(settings: EncoderSettings, device: torch.device) -> ClipEncoder:
    encoder: ClipEncoder = registry.get("clip_encoders", settings.kind)(
        settings.model, settings.layer
    )
    encoder.to(device)
    return encoder


def train_coder(
    settings: EncoderSettings,
    scenes: Iterable[Scene],
    count: int,
    max_frames: int,
    folder: Path,
    seed: int,
) -> None:
    """Fit `count` clusters to the first `max_frames` frames, unless the encoder has its own."""
    encoder = _encoder(settings, pick_device())
    if encoder.centroids is not None:
        tensors = {"centroids": encoder.centroids}
    else:
        sample, total = [], 0
        for scene in scenes:
            sample.append(encoder.encode(scene).cpu())
            if (total := total + len(sample[-1])) >= max_frames:
                break
        projection = standardising(frames := torch.cat(sample))
        tensors = vars(projection) | {"centroids": fit_centroids(projection(frames), count, seed)}
    with atomic_folder(folder) as partial:
        encoder.save(partial / "encoder")
        save_tensors(partial / _CODEBOOK_FILE, tensors)
        write_json(partial / _SETTINGS_FILE, asdict(replace(settings, model="")))


class Coder:
    """Loads the folder that `train_coder` wrote."""

    def __init__(self, folder: Path, device: str | None = None) -> None:
        path = folder / _SETTINGS_FILE
        settings = validate(EncoderSettings, read_json(path), str(path))
        self.encoder = _encoder(
            replace(settings, model=str(folder / "encoder")), pick_device(device)
        )
        tensors, _ = load_tensors(folder / _CODEBOOK_FILE)
        self.centroids = tensors.pop("centroids")
        self._projection = Projection(**tensors) if tensors else torch.nn.Identity()
        self.fingerprint = digest_values(digest(*sorted(folder.rglob("*.safetensors"))), settings)

    def clusters(self, scene: Scene) -> Integers:
        points = self._projection(self.encoder.encode(scene).cpu())
        return torch.cdist(points, self.centroids).argmin(dim=1).numpy()
