"""How alike two recordings' speakers sound."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError
from transmodal.runtime import in_groups, pick_device, progress
from transmodal.scoring.metrics import Metric
from transmodal.speakers import load_speaker_encoder

if TYPE_CHECKING:
    from transmodal.media import Waveform

_COMPONENTS, _RELEVANCE, _CEPSTRA = 64, 8, 20


def cosine(first: NDArray[Any], second: NDArray[Any]) -> float:
    return float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-12))


class SpeakerSimilarity(Metric):
    """The mean cosine, in percent, between the speaker vectors of paired recordings."""

    normalises: ClassVar[bool] = False
    compares_audio: ClassVar[bool] = True
    default_model: ClassVar[str] = "ecapa:speechbrain/spkrec-ecapa-voxceleb"

    def counts(
        self, references: Sequence[Path], hypotheses: Sequence[Path], sources: Sequence[str] | None
    ) -> list[list[float]]:
        encoder = load_speaker_encoder(self.model).to(pick_device())
        vectors = {
            path: encoder.embed(_speech(path)).numpy()
            for path in progress({*references, *hypotheses}, "listening")
        }
        pairs = zip(references, hypotheses, strict=True)
        return [[cosine(vectors[real], vectors[made]), 1] for real, made in pairs]

    def signature(self) -> str:
        return f"cosine|model:{self.model}"


def _speech(path: Path) -> Waveform:
    from transmodal.media import stream_audio
    from transmodal.pauses import trim
    from transmodal.speakers.base import HEARD_SAMPLES

    speech = trim(np.concatenate(next(in_groups(stream_audio(path), len, HEARD_SAMPLES))))
    if speech is None:
        raise InputError(f"{path}: is silent: no speech was found")
    return speech


class Supervectors:
    """A judge that shares nothing with a neural encoder: how far a recording's cepstra pull the
    means of a Gaussian mixture (Campbell, Sturim and Reynolds, 2006). It needs no speaker labels.
    """

    def __init__(self, background: Sequence[Waveform]) -> None:
        from sklearn.mixture import GaussianMixture

        frames = np.concatenate([self._frames(samples) for samples in background])
        size = int(np.clip(len(frames) // 200, 1, _COMPONENTS))
        self._mixture = GaussianMixture(size, covariance_type="diag", tol=0.01, random_state=0)
        self._mixture.fit(frames)

    @staticmethod
    def _frames(samples: Waveform) -> NDArray[np.float64]:
        import torch

        from transmodal.nn.spectra import cepstra

        frames = cepstra(torch.from_numpy(samples), _CEPSTRA).T.double().numpy()
        return frames[frames[:, 0] >= np.percentile(frames[:, 0], 30), 1:]  # Speech, at any level.

    def embed(self, samples: Waveform) -> NDArray[np.float64]:
        mixture, frames = self._mixture, self._frames(samples)
        shares = mixture.predict_proba(frames)
        counts = shares.sum(axis=0)[:, None]
        pulls = (shares.T @ frames - counts * mixture.means_) / (counts + _RELEVANCE)
        return np.ravel(pulls * np.sqrt(mixture.weights_[:, None] / mixture.covariances_))
