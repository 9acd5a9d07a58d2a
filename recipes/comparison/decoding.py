"""Speaking the test set with every system and number of iterations, and timing each translator."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from transmodal.bundle import Bundle
from transmodal.files import atomic_folder, read_json, write_json
from transmodal.media import Waveform, write_wav
from transmodal.recipes.comparison.config import ComparisonConfig
from transmodal.runtime import progress
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.speech.lessons import Lessons
from transmodal.speech.system import SpeechTranslator
from transmodal.speech.translators import translate_all
from transmodal.speech.voice_corpus import VoiceCorpus

CEILINGS = {"resynthesis": "The reference, resynthesised", "reference": "The reference audio"}
_SPEED_FILE = "speed.json"


@dataclass(frozen=True)
class Sentence:
    source: int
    references: list[int]  # Test pairs that share a source give it several.


@dataclass(frozen=True)
class Speed:
    """Of the translator alone, one sentence at a time."""

    milliseconds: float  # For a sentence.
    units_a_second: float


def test_sentences(audio: AudioCorpus, to: str) -> list[Sentence]:
    references: dict[int, list[int]] = {}
    for (_, target), links in audio.directions("test").items():
        for link in links if target == to else ():
            references.setdefault(link.source, []).append(link.target)
    return [Sentence(*each) for each in references.items()]


def conditions(config: ComparisonConfig) -> Iterator[tuple[str, int, str]]:
    """Each system, each of its numbers of iterations, and the name of the two together."""
    for name, system in config.chosen().items():
        for count in system.iterations:
            yield name, count, name if count == system.iterations[-1] else f"{name}_{count}"


def recording(folder: Path, sentence: Sentence) -> Path:
    return folder / f"{sentence.source}.wav"


def read_speed(folder: Path) -> Speed:
    return Speed(**read_json(folder / _SPEED_FILE))


class TestSpeaking:
    """Fills one folder for each condition. All speech takes the voice of its source."""

    def __init__(self, bundle: Path, lessons: Lessons, voices: VoiceCorpus, to: str) -> None:
        self._system = SpeechTranslator(Bundle.open(bundle))
        self._lessons, self._voices, self._to = lessons, voices, to
        self._sentences = test_sentences(lessons.corpus.audio, to)

    def ceilings(self, folder: Path) -> None:
        corpus = self._lessons.corpus
        self._write(folder / "reference", lambda each: corpus.audio.waveform(each.references[0]))
        self._write(
            folder / "resynthesis",
            lambda each: self._speech(
                each, self._lessons.corpus.units(each.references[0]).tolist()
            ),
        )

    def translations(self, iterations: int, timed: int, folder: Path) -> None:
        if folder.exists():
            return
        network = self._system.translator
        network.decoding = replace(network.decoding, iterations=iterations)
        sources = [self._lessons.source(each.source) for each in self._sentences]
        found = dict(
            zip((each.source for each in self._sentences), self._units(sources), strict=True)
        )
        start = time.perf_counter()
        lengths = [len(self._units([each])[0]) for each in sources[:timed]]
        seconds = time.perf_counter() - start
        speed = Speed(1000 * seconds / len(lengths), sum(lengths) / seconds)
        self._write(folder, lambda each: self._speech(each, found[each.source]), speed)

    def _units(self, sources: Sequence[Tensor]) -> list[list[int]]:
        return translate_all(self._system.translator, sources, self._to, self._system.beam)

    def _speech(self, sentence: Sentence, units: list[int]) -> Waveform:
        if not units:
            return np.zeros(1, np.float32)
        return self._system.vocoder.speak([np.array(units)], self._voices.voice(sentence.source))[0]

    def _write(
        self, folder: Path, speech: Callable[[Sentence], Waveform], speed: Speed | None = None
    ) -> None:
        if not folder.exists():
            with atomic_folder(folder) as partial:
                for sentence in progress(self._sentences, folder.name):
                    write_wav(recording(partial, sentence), [speech(sentence)])
                if speed:
                    write_json(partial / _SPEED_FILE, asdict(speed))
