"""A cluster model's bundle, ready to read videos or cluster IDs."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from transmodal.bundle import Bundle, new_bundle, save_tensors
from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.lips.clusters.coder import Coder
from transmodal.lips.clusters.files import read_km
from transmodal.lips.clusters.scenes import FRAME_SAMPLES, Scene, fitted
from transmodal.lips.clusters.settings import LstmShape
from transmodal.lips.clusters.translator import ClusterTranslator
from transmodal.lips.cutting import Piece, pieces
from transmodal.lips.mouths import Track
from transmodal.lips.parts import described, loaded
from transmodal.lips.reading import BATCH_FRAMES, PathLike, Reading, VideoReader
from transmodal.lips.settings import SearchSettings
from transmodal.lips.system import read_evidence, search_settings
from transmodal.media import Waveform, has_sound, stream_audio
from transmodal.runtime import in_sorted_batches, on_each_core, pick_device
from transmodal.tokens import Tokens
from transmodal.units.sequences import Integers, collapse

SYSTEM = "clusters"
_WEIGHTS_FILE = "translator.safetensors"
_LONGEST_SEQUENCE = 5000


@dataclass
class Description(Settings):
    language: str
    max_frames: int
    search: SearchSettings
    translator: LstmShape
    clusters: int
    fingerprint: str  # Of the coder; empty where the IDs came from files.
    tokens: list[str]

    def save(self, folder: Path, weights: Mapping[str, Tensor], coder: Path) -> None:
        with new_bundle(folder, SYSTEM, asdict(self)) as partial:
            save_tensors(partial / _WEIGHTS_FILE, weights)
            if self.fingerprint:
                shutil.copytree(coder, partial / "coder")


@dataclass(frozen=True)
class _ScenePiece(Piece):
    scene: Scene


class ClusterReader(VideoReader):
    """What `transmodal.load` returns for a cluster model. It listens too, if its encoder can."""

    def __init__(
        self,
        bundle: Bundle,
        device: str | None = None,
        beam: int | None = None,
        ctc_weight: float | None = None,
        lm_weight: float | None = None,
        sound: bool = True,
    ) -> None:
        self._folder, stored = bundle.folder, described(bundle, Description, SYSTEM)
        if lm_weight:
            raise InputError(f"{bundle.folder}: has no language model to weigh")
        self.language, self.max_frames = stored.language, stored.max_frames
        self.tokens, self.count, self.listens = Tokens(stored.tokens), stored.clusters, sound
        self.search = search_settings(stored.search, beam=beam, ctc_weight=ctc_weight)
        network = ClusterTranslator(stored.translator, stored.clusters, len(self.tokens))
        self.network = loaded(network, bundle.folder / _WEIGHTS_FILE, pick_device(device))
        self.coder = Coder(bundle.folder / "coder", device) if stored.fingerprint else None
        if self.coder and self.coder.fingerprint != stored.fingerprint:
            raise InputError(f"{bundle.folder}: its translator was trained on other clusters")

    def translate(self, sequences: Iterable[Sequence[int] | Integers]) -> list[str]:
        """The text of each sequence of cluster IDs, collapsed or not."""
        arrays = [np.asarray(each, np.int64) for each in sequences]
        for each in arrays:
            if not 0 < len(each) <= _LONGEST_SEQUENCE:
                raise InputError(f"a sequence must have 1 to {_LONGEST_SEQUENCE} cluster IDs")
            if each.min() < 0 or each.max() >= self.count:
                raise InputError(f"the model knows only the cluster IDs 0 to {self.count - 1}")
        return [each.text for each in in_sorted_batches(self._read, arrays, len, 4 * BATCH_FRAMES)]

    def translate_file(self, path: PathLike) -> list[str]:
        sequences = read_km(Path(path))
        try:
            return self.translate(sequences)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def activity(self, frames: NDArray[Any]) -> NDArray[Any]:
        is_sound = frames.ndim == 2
        return np.sqrt(frames.std(axis=1)) if is_sound else super().activity(frames)

    def cut(self, path: Path, track: Track | InputError | None) -> Iterator[Piece]:
        if self.coder is None:
            raise InputError(f"{path}: this model was trained on .km files, and reads only those")
        encoder = self.coder.encoder
        if not encoder.sees:
            if not self.listens:
                raise InputError(f"{path}: this model only listens, so it needs the sound")
            sounds = zip(_sound_frames(path), repeat(True))
            for piece in pieces(sounds, self.max_frames, self.activity):
                yield _ScenePiece(piece.start, piece.frames, Scene(None, piece.frames.ravel()))
            return
        seen = super().cut(path, track)
        listens = encoder.hears and self.listens and has_sound(path)
        heard, position = chain(_sound_frames(path), repeat(np.zeros(FRAME_SAMPLES, "f4"))), 0
        for piece in seen:
            sound = None
            if listens:
                for _ in range(position, piece.start):
                    next(heard)
                sound = np.concatenate([next(heard) for _ in piece.frames])
                position = piece.start + len(piece.frames)
            audible = sound is not None and sound.any()
            scene = Scene(piece.frames, sound if audible else None)
            yield _ScenePiece(piece.start, piece.frames, scene)

    def read_pieces(self, found: Sequence[_ScenePiece]) -> list[Reading]:
        assert self.coder is not None
        return self._read(on_each_core(self.coder.clusters, [piece.scene for piece in found]))

    def _read(self, sequences: Sequence[Integers]) -> list[Reading]:
        evidence = self.network.evidence([collapse(each)[0] for each in sequences])
        return read_evidence([evidence], self.search, self.tokens, self.language)


def _sound_frames(path: Path) -> Iterator[Waveform]:
    for block in stream_audio(path):  # All but the last are whole frames long.
        yield from fitted(block).reshape(-1, FRAME_SAMPLES)
