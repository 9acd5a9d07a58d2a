"""Pairs spoken by an earlier model, so that fine-tuning does not make it forget its languages.

A bundle holds none of its training data. But given random units it answers with some sentence of
the kind that it knows, and that sentence with its translation makes a pair.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from transmodal.bundle import Bundle
from transmodal.errors import InputError
from transmodal.media import SAMPLE_RATE, write_wav
from transmodal.pauses import FRAME_RATE, trim
from transmodal.runtime import progress
from transmodal.speech.pairs import Pair, Side
from transmodal.speech.parts import Parts
from transmodal.speech.recording import Segment, UnitRecording
from transmodal.speech.system import SpeechTranslator


def rehearse(
    earlier: Parts, pairs: Sequence[Pair], count: int, folder: Path, seed: int
) -> list[Pair]:
    """`count` training pairs for each language pair of the earlier model that `pairs` lacks."""
    trained = {
        frozenset((pair.source.language, pair.target.language))
        for pair in pairs
        if pair.split == "train"
    }
    absent = [each for each in earlier.description.directions if frozenset(each) not in trained]
    if not absent:
        return []
    if earlier.translator_shape().source != "units":
        raise InputError(
            f"the corpus must have {'-'.join(absent[0])} pairs, as the model hears speech"
        )
    if count < 2:
        raise InputError(
            f"the corpus has no {'-'.join(absent[0])} pairs, "
            "so fine_tuning.rehearsal_pairs must be 2 or more"
        )
    system = SpeechTranslator(Bundle.open(earlier.folder))
    rng = np.random.default_rng(seed)
    return [
        pair
        for first, second in absent
        for pair in _spoken_pairs(system, earlier, first, second, count // 2, folder, rng)
    ]


def _spoken_pairs(
    system: SpeechTranslator,
    earlier: Parts,
    first: str,
    second: str,
    count: int,
    folder: Path,
    rng: np.random.Generator,
) -> Iterator[Pair]:
    usage = earlier.tensors("languages")[f"usage.{second}"].double().softmax(dim=0).numpy()
    longest = earlier.description.cutter.max_seconds
    lengths = rng.integers(3, 4 + int(longest * FRAME_RATE) // 3, count)
    noise = [
        UnitRecording(
            earlier.kind, second, [Segment(0, rng.choice(len(usage), length, p=usage).tolist())]
        )
        for length in lengths
    ]
    sources = system.translate_units(noise, first, second)
    targets = system.translate_units(sources, second, first)
    for index, recordings in enumerate(
        progress(zip(sources, targets, strict=True), "rehearsing", count)
    ):
        name = f"rehearsal-{first}-{second}-{index}"
        spoken = [system.speak(recording) for recording in recordings]
        if all(
            trim(samples) is not None and len(samples) <= longest * SAMPLE_RATE
            for samples in spoken
        ):
            sides = [
                Side(each.language, f"rehearsal/{name}.{each.language}.wav", "", "rehearsal")
                for each in recordings
            ]
            for side, samples in zip(sides, spoken, strict=True):
                write_wav(folder / side.audio, [samples])
            yield Pair(name, "train", *sides)
