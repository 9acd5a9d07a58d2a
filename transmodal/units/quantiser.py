"""Speech to units: an encoder, then the nearest entry of a k-means codebook."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from transmodal import registry
from transmodal.bundle import load_tensors, save_tensors
from transmodal.config import validate
from transmodal.errors import InputError
from transmodal.files import atomic_folder, digest, digest_values, read_json, write_json
from transmodal.media import SAMPLE_RATE, Waveform
from transmodal.nn.packed import has_bfloat16, reduce_precision
from transmodal.runtime import in_groups, pick_device
from transmodal.units.encoders import Encoder
from transmodal.units.perturb import perturb
from transmodal.units.projection import Projection, standardising, voice_invariant
from transmodal.units.sequences import Integers, UnitKind, collapse
from transmodal.units.settings import CodebookSettings, FeatureSettings

_BATCH_SAMPLES = 20 * SAMPLE_RATE


class Features:
    """An encoder's frames, prepared for clustering."""

    def __init__(
        self, settings: FeatureSettings, model: str, device: torch.device, exact: bool = False
    ) -> None:
        self.settings, self._device = settings, device
        self.encoder: Encoder = registry.get("encoders", settings.encoder)(model, settings.layer)
        self.encoder.to(device)
        if not exact and has_bfloat16(device) and isinstance(self.encoder, torch.nn.Module):
            reduce_precision(self.encoder)

    @torch.inference_mode()
    def __call__(self, waveforms: Sequence[Waveform]) -> list[Tensor]:
        tensors = [torch.from_numpy(samples).to(self._device) for samples in waveforms]
        return [self._prepared(frames) for frames in self.encoder.encode(tensors)]

    def _prepared(self, frames: Tensor) -> Tensor:
        reach = self.settings.smoothing
        return functional.avg_pool1d(frames.T, 2 * reach + 1, 1, reach, count_include_pad=False).T


class Quantiser:
    """Loads the folder that `train_codebook` wrote."""

    def __init__(self, folder: Path, device: str | None = None, exact: bool = False) -> None:
        path = folder / "features.json"
        settings = validate(FeatureSettings, read_json(path), str(path))
        tensors, _ = load_tensors(folder / "codebook.safetensors")
        self.folder, self.device = folder, pick_device(device)
        self.features = Features(settings, str(folder / "encoder"), self.device, exact)
        tensors = {name: tensor.to(self.device) for name, tensor in tensors.items()}
        self.centroids = tensors.pop("centroids")
        # An imported codebook clusters the features as they are.
        self._projection = Projection(**tensors) if tensors else torch.nn.Identity()
        weights = digest(*sorted(folder.rglob("*.safetensors")))
        shaping = [settings.encoder, settings.layer, settings.smoothing]
        self.kind = UnitKind(
            digest_values(weights, shaping), len(self.centroids), settings.collapse
        )

    def points(self, waveforms: Iterable[Waveform]) -> Iterator[Tensor]:
        """Each waveform's frames, in the space of the centroids."""
        for batch in in_groups(waveforms, len, _BATCH_SAMPLES):
            yield from map(self._projection, self.features(batch))

    def units_of(self, points: Tensor) -> tuple[Integers, Integers]:
        """The units, and their durations in frames."""
        units = torch.cdist(points, self.centroids).argmin(dim=1).cpu().numpy()
        return collapse(units) if self.kind.collapsed else (units, np.ones_like(units))

    def quantise(self, waveforms: Iterable[Waveform]) -> list[tuple[Integers, Integers]]:
        return list(map(self.units_of, self.points(waveforms)))


def train_codebook(
    waveforms: Iterable[Waveform], settings: CodebookSettings, folder: Path, seed: int
) -> None:
    """Fit k-means to the first `settings.max_frames` frames of `waveforms`; read no further."""
    features = Features(settings.features, settings.model, pick_device())
    frames, changes = _sample(waveforms, features, settings, np.random.default_rng(seed))
    _require_frames(len(frames), settings.size)
    projection = (
        voice_invariant(frames, torch.cat(changes), settings.invariant_dimensions)
        if changes
        else standardising(frames)
    )
    centroids = fit_centroids(projection(frames), settings.size, seed)
    save_codebook(features, vars(projection) | {"centroids": centroids}, folder)


def _require_frames(frames: int, units: int) -> None:
    if frames < units:
        raise InputError(f"{frames} frames of speech are too few for {units} units")


def fit_centroids(points: Tensor, count: int, seed: int) -> Tensor:
    from sklearn.cluster import MiniBatchKMeans

    _require_frames(len(points), count)
    kmeans = MiniBatchKMeans(
        count, batch_size=2048, n_init=1, max_iter=10, max_no_improvement=None, random_state=seed
    )
    return torch.tensor(kmeans.fit(points.numpy()).cluster_centers_)


def save_codebook(features: Features, tensors: dict[str, Tensor], folder: Path) -> None:
    with atomic_folder(folder) as partial:
        features.encoder.save(partial / "encoder")
        save_tensors(partial / "codebook.safetensors", tensors)
        write_json(partial / "features.json", asdict(features.settings))


def _sample(
    waveforms: Iterable[Waveform],
    features: Features,
    settings: CodebookSettings,
    rng: np.random.Generator,
) -> tuple[Tensor, list[Tensor]]:
    """Frames to cluster and, for an invariant projection, how perturbing changes them."""
    frames: list[Tensor] = []
    changes: list[Tensor] = []
    count = 0
    for batch in in_groups(waveforms, len, _BATCH_SAMPLES):
        found = [each.cpu() for each in features(batch)]
        if settings.invariant_dimensions:
            copies = [each.cpu() for each in features([perturb(each, rng) for each in batch])]
            for original, copy in zip(found, copies, strict=True):
                aligned = functional.interpolate(copy.T[None], len(original), mode="linear")
                changes.append(original - aligned[0].T)
            found += copies
        frames += found
        count += sum(map(len, found))
        if count >= settings.max_frames:
            break
    return torch.cat(frames)[: settings.max_frames], changes
