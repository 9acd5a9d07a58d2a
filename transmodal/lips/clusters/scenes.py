"""A clip as an encoder meets it: mouth, sound or both, the sound perhaps under babble."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transmodal.files import write_json
from transmodal.lips.clips import Clip
from transmodal.lips.store import SUMMARY_FILE, MouthCorpus
from transmodal.media import SAMPLE_RATE, Waveform, from_pcm, read_audio, to_pcm
from transmodal.pictures import FRAME_RATE, Pixels
from transmodal.runtime import in_threads
from transmodal.shards import Shards

FRAME_SAMPLES = SAMPLE_RATE // FRAME_RATE
_BABBLERS = 4


@dataclass(frozen=True)
class Scene:
    mouths: Pixels | None
    sound: Waveform | None  # FRAME_SAMPLES for each frame.


def fitted(sound: Waveform, frames: int | None = None) -> Waveform:
    """Cut or padded to whole frames."""
    count = (frames or max(1, round(len(sound) / FRAME_SAMPLES))) * FRAME_SAMPLES
    return np.pad(sound[:count], (0, max(0, count - len(sound))))


def read_sound(clip: Clip, frames: int | None = None) -> Waveform:
    whole = fitted(read_audio(Path(clip.audio or clip.video))).reshape(-1, FRAME_SAMPLES)
    return fitted(whole[clip.frames].ravel(), frames)


def store_sound(clips: Sequence[Clip], mouths: MouthCorpus | None, folder: Path, jobs: int) -> None:
    def decoded(item: int) -> dict[str, NDArray[Any]]:
        frames = mouths.lengths[item] if mouths else None
        if frames == 0:  # Its picture was unusable.
            return {"sound": np.zeros(0, np.int16)}
        return {"sound": to_pcm(read_sound(clips[item], frames))}

    def decode(items: range) -> Iterator[dict[str, NDArray[Any]]]:
        return in_threads(decoded, items, jobs)

    write_json(
        folder / SUMMARY_FILE, {"digest": Shards(folder).fill(len(clips), decode, "decoding")}
    )


class Scenes:
    """The `mouths/` and `sound/` folders of an experiment, or the one that is needed."""

    def __init__(self, exp: Path, clips: Sequence[Clip], sees: bool, hears: bool) -> None:
        self.clips = clips
        self._mouths = MouthCorpus(exp / "mouths") if sees else None
        self._sound = Shards(exp / "sound") if hears else None
        self._train = self.select("train")

    def length(self, item: int) -> int:
        if self._sound:
            return self._sound.length("sound", item) // FRAME_SAMPLES
        return self._mouths.lengths[item] if self._mouths else 0

    def select(self, split: str) -> list[int]:
        return [at for at, clip in enumerate(self.clips) if clip.split == split and self.length(at)]

    def get(self, item: int) -> Scene:
        mouths = self._mouths.frames(item) if self._mouths else None
        return Scene(mouths, from_pcm(self._sound.get("sound", item)) if self._sound else None)

    def noisy(self, sound: Waveform, snr: float, rng: np.random.Generator) -> Waveform:
        """Under the babble of four training clips, `snr` decibels weaker than it."""
        assert self._sound is not None
        babble = np.zeros_like(sound)
        for item in rng.choice(self._train, _BABBLERS).tolist():
            other = from_pcm(self._sound.get("sound", item))
            babble += np.resize(np.roll(other, rng.integers(len(other))), len(sound))
        gain = np.sqrt(float(sound @ sound) / max(float(babble @ babble), 1e-9) / 10 ** (snr / 10))
        return np.asarray(sound + gain * babble, np.float32)
