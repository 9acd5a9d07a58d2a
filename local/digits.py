"""Strings of one to five digits, joined from real Arabic and English recordings.

The corpus folder holds digits_ar/train, digits_ar/test and digits_en, each with files named
`<digit>_<speaker>_<take>`. The Arabic test speakers, and English takes 0 to 4, are the test set.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.media import SAMPLE_RATE, Waveform, write_wav
from transmodal.runtime import progress
from transmodal.speech.audio_corpus import read_utterance
from transmodal.speech.pairs import Pair, Side
from transmodal.splits import SPLITS

_WORDS = {
    "en": ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"],
    "ar": ["صفر", "واحد", "اثنان", "ثلاثة", "أربعة", "خمسة", "ستة", "سبعة", "ثمانية", "تسعة"],
}
_ENGLISH_TEST_TAKES, _ENGLISH_VALID_TAKES = range(5), range(5, 7)
_ARABIC_VALID_SHARE = 9  # One training speaker in nine is held out for validation.
_LONGEST_RECORDING_SECONDS = 10


@dataclass(frozen=True)
class _Take:
    digit: int
    speaker: str
    number: int
    path: Path


def _takes(folder: Path) -> list[_Take]:
    names = (
        (path, re.fullmatch(r"(\d)_(.+)_(\d+)", path.stem)) for path in sorted(folder.glob("*"))
    )
    takes = [_Take(int(name[1]), name[2], int(name[3]), path) for path, name in names if name]
    if not takes:
        raise InputError(f"{folder}: has no recordings named <digit>_<speaker>_<take>")
    return takes


def _by_speaker(takes: list[_Take], source: str) -> dict[str, list[list[Path]]]:
    """Each digit's recordings, for the speakers who say all ten."""
    found: dict[str, list[list[Path]]] = {take.speaker: [[] for _ in range(10)] for take in takes}
    for take in takes:
        found[take.speaker][take.digit].append(take.path)
    complete = {speaker: digits for speaker, digits in found.items() if all(digits)}
    if not complete:
        raise InputError(f"{source}: no speaker says all ten digits")
    return complete


class DigitStrings:
    provenance = "The voices are real; the strings are joined from recordings of single digits."

    @dataclass
    class Options(Settings):
        train: int = 1500
        valid: int = 60
        test: int = 200
        seed: int = 0

        def check(self) -> None:
            self.require_positive("train", "valid", "test")

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError(
                "this recipe needs --corpus: the folder that holds digits_ar and digits_en"
            )
        self._options = options
        arabic, english = _takes(location / "digits_ar" / "train"), _takes(location / "digits_en")
        speakers = sorted({take.speaker for take in arabic})
        held_out = speakers[-max(1, len(speakers) // _ARABIC_VALID_SHARE) :]
        self._takes = {
            ("ar", "train"): [take for take in arabic if take.speaker not in held_out],
            ("ar", "valid"): [take for take in arabic if take.speaker in held_out],
            ("ar", "test"): _takes(location / "digits_ar" / "test"),
            ("en", "train"): [take for take in english if take.number >= _ENGLISH_VALID_TAKES.stop],
            ("en", "valid"): [take for take in english if take.number in _ENGLISH_VALID_TAKES],
            ("en", "test"): [take for take in english if take.number in _ENGLISH_TEST_TAKES],
        }
        self._speakers = {
            key: _by_speaker(takes, f"{location}: the {key[1]} part of digits_{key[0]}")
            for key, takes in self._takes.items()
        }

    def files(self) -> list[Path]:
        return [take.path for takes in self._takes.values() for take in takes]

    def pairs(self, folder: Path, jobs: int) -> Iterator[Pair]:
        read = cache(lambda path: read_utterance(path, _LONGEST_RECORDING_SECONDS))
        for split in SPLITS:
            for index in progress(range(getattr(self._options, split)), f"joining {split}"):
                name = f"{split}{index:05}"
                rng = random.Random(f"{self._options.seed} {name}")
                digits = [rng.randrange(10) for _ in range(1 + index % 5)]
                sides = []
                for language in ("ar", "en"):
                    speaker, paths = rng.choice(list(self._speakers[language, split].items()))
                    words = [read(rng.choice(paths[digit])) for digit in digits]
                    text = " ".join(_WORDS[language][digit] for digit in digits)
                    sides.append(Side(language, f"{language}/{name}.wav", text, speaker))
                    write_wav(folder / sides[-1].audio, [_joined(words, rng)])
                yield Pair(name, split, *sides)


def _joined(words: list[Waveform], rng: random.Random) -> Waveform:
    """The words at varied levels, overlapping in their quiet margins or set slightly apart."""
    joined = words[0] * rng.uniform(0.6, 1)
    for word in words[1:]:
        start = len(joined) + round(rng.uniform(-0.15, 0.1) * SAMPLE_RATE)
        joined = np.pad(joined, (0, start + len(word) - len(joined)))
        joined[start:] += word * rng.uniform(0.6, 1)
    return joined
