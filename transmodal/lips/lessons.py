"""The examples of a training phase: its mix of clips, excerpts, speeds and talking faces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from transmodal.errors import InputError
from transmodal.lips.settings import CROP, Distortion, Mix
from transmodal.lips.store import MouthCorpus
from transmodal.lips.talking.store import Faces
from transmodal.lips.text import separator
from transmodal.pictures import FRAME_RATE, Pixels

_SPEEDS = (0.9, 1.1)
_MOST_EXCERPT_WORDS = 3
_STILL_FRAMES = (8, 60)
_MOVING_BEFORE_SPEECH = 4  # Frames in which lips take their place.
_WHOLE_SHARE = 0.25  # Of aligned clips; the others lose some of their silence, which teaches less.


@dataclass(frozen=True)
class Example:
    item: int
    start: int
    stop: int
    text: str
    length: int  # The frames are stretched to so many.
    is_synthetic: bool = False


class Lessons:
    def __init__(self, corpus: MouthCorpus, faces: Faces | None, language: str, seed: int) -> None:
        self._corpus, self._faces, self._language = corpus, faces, language
        self._rng = np.random.default_rng(seed)

    def whole(self, item: int) -> Example:
        return self._part(item, 0, self._corpus.lengths[item], self._corpus.clips[item].text)

    def plan(self, mix: Mix) -> list[Example]:
        corpus, train = self._corpus, self._corpus.select("train")
        made = np.flatnonzero(self._faces.lengths).tolist() if self._faces else []
        examples = [
            *self._drawn(self._trimmed, train, mix.clips),
            *self._drawn(self._trimmed, corpus.select("valid"), mix.valid_clips),
            *self._drawn(self._excerpt, train, mix.excerpts),
            *self._drawn(self._synthetic, made, mix.faces),
            *self._drawn(self._still, train, mix.still),
            *(
                replace(each, length=max(1, round(each.length / speed)))
                for speed in _SPEEDS
                for each in self._drawn(self._trimmed, train, mix.speed)
            ),
        ]
        kept = [each for each in examples if not 0 < mix.max_frames < each.length]
        if not any(each.text for each in kept):
            raise InputError("this phase's mix and max_frames leave no clip to train on")
        return kept

    def frames(self, example: Example) -> Pixels:
        if example.is_synthetic and self._faces:
            return self._faces.frames(example.item)
        frames = self._corpus.frames(example.item, example.start, example.stop)
        if example.length == len(frames):
            return frames
        return frames.take(np.linspace(0, len(frames) - 1, example.length).round().astype(int), 0)

    def _drawn(
        self, make: Callable[[int], Example], items: Sequence[int], times: float
    ) -> Iterator[Example]:
        order = self._rng.permutation(items)
        return map(make, np.resize(order, round(times * len(order))).tolist())

    def _part(self, item: int, start: int, stop: int, text: str) -> Example:
        return Example(item, start, stop, text, stop - start)

    def _trimmed(self, item: int) -> Example:
        words, whole = self._corpus.words(item), self.whole(item)
        if not words or self._rng.random() < _WHOLE_SHARE:
            return whole
        before, after = self._rng.integers(1, FRAME_RATE // 2, size=2).tolist()
        start, stop = max(0, words[0].start - before), min(whole.stop, words[-1].stop + after)
        return self._part(item, start, stop, whole.text)

    def _excerpt(self, item: int) -> Example:
        if not (words := self._corpus.words(item)):
            return self.whole(item)
        count = self._rng.integers(min(_MOST_EXCERPT_WORDS, len(words))) + 1
        words = words[(first := self._rng.integers(len(words) - count + 1)) : first + count]
        text = separator(self._language).join(word.text for word in words)
        # CTC needs a frame for each character, and quick words have fewer.
        margin = max(1, (len(text) + 3 - words[-1].stop + words[0].start) // 2)
        stop = min(self._corpus.lengths[item], words[-1].stop + margin)
        return self._part(item, max(0, words[0].start - margin), stop, text)

    def _synthetic(self, item: int) -> Example:
        assert self._faces is not None
        length = self._faces.lengths[item]
        return Example(item, 0, length, self._faces.texts[item], length, is_synthetic=True)

    def _still(self, item: int) -> Example:
        """The silence before or after the words; failing that, one frame held."""
        words, end = self._corpus.words(item), self._corpus.lengths[item]
        held = int(self._rng.choice([0, end - 1]))
        start, stop = held, held + 1
        if words and held:
            start = min(start, words[-1].stop + _MOVING_BEFORE_SPEECH)
        elif words:
            stop = max(stop, words[0].start - _MOVING_BEFORE_SPEECH)
        return Example(item, start, stop, "", int(self._rng.integers(*_STILL_FRAMES)))


def distorted(frames: Pixels, crop: int, settings: Distortion, rng: np.random.Generator) -> Pixels:
    """A square of side `crop` from near the centre of each frame."""
    margin = (CROP - crop) // 2
    reach = min(margin, settings.jitter)
    top, left = margin + rng.integers(-reach, reach + 1, size=2)
    frames = frames[:, top : top + crop, left : left + crop]
    if rng.random() < settings.flip:
        frames = frames[:, :, ::-1]
    gain, shift = rng.normal(0, settings.contrast, 2)
    lit = (frames - np.float32(128)) * np.float32(np.exp(gain)) + np.float32(128 * (1 + shift))
    for _ in range(len(frames) // FRAME_RATE if settings.masked_frames else 0):
        start = rng.integers(len(frames))
        lit[start : start + rng.integers(settings.masked_frames + 1)] = lit.mean(axis=0)
    return np.asarray(lit.clip(0, 255), np.uint8)
