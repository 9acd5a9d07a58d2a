"""What talking faces are given to say."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_text
from transmodal.lips.store import MouthCorpus
from transmodal.lips.talking import Script
from transmodal.lips.text import cleaned, separator, words_of
from transmodal.media import Waveform, read_audio
from transmodal.tables import read_table
from transmodal.voices import load_voice

_TRIES_FOR_EACH_SENTENCE = 2


@dataclass
class FaceSettings(Settings):
    kind: str
    model: dict[str, Any]  # The back end's options.
    count: int
    recordings: str  # A table of `audio` and `text` to drive the faces with.
    sentences: str  # Or a text file. With neither, the training sentences are recombined.
    voice: str  # It speaks sentences, for back ends that need audio.

    def check(self) -> None:
        if self.recordings and self.sentences:
            raise ValueError("give recordings or sentences, not both")


def write_scripts(
    corpus: MouthCorpus, settings: FaceSettings, language: str, seed: int
) -> list[Script]:
    """Up to `settings.count`. None says a sentence that only validation or testing has."""
    rng, train = np.random.default_rng(seed), corpus.select("train")
    held_out = {clip.text for clip in corpus.clips} - {corpus.clips[item].text for item in train}
    voice = cache(lambda: load_voice(settings.voice or f"espeak:{language}"))

    def spoken(text: str) -> Waveform:
        return voice().speak(text)

    if given := given_lines(settings, language):
        lines = [(text, int(rng.choice(train)), audio) for text, audio in given]
    else:
        tries = _TRIES_FOR_EACH_SENTENCE * settings.count
        lines = [(*line, None) for line in _recombined(corpus, language, tries, rng)]
    return [
        Script(
            text,
            words_of(text, language),
            item,
            partial(read_audio, audio) if audio else partial(spoken, text),
        )
        for text, item, audio in lines
        if text and text not in held_out
    ][: settings.count]


def given_lines(settings: FaceSettings, language: str) -> list[tuple[str, Path | None]]:
    path = Path(settings.recordings or settings.sentences)
    lines: list[tuple[str, Path | None]]
    if settings.recordings:
        rows = (row for _, row in read_table(path, ("audio", "text")))
        lines = [(row["text"], path.parent / row["audio"].replace("\\", "/")) for row in rows]
    elif settings.sentences:
        lines = [(line, None) for line in read_text(path).splitlines() if line.strip()]
    else:
        return []
    if not lines:
        raise InputError(f"{path}: has no sentences")
    return [(cleaned(text, language), audio) for text, audio in lines]


def _recombined(
    corpus: MouthCorpus, language: str, tries: int, rng: np.random.Generator
) -> Iterator[tuple[str, int]]:
    """Walks from word to word as one speaker's own sentences do, and a clip of that speaker."""
    train, longest = corpus.select("train"), 0
    successors: dict[tuple[str, str], list[str]] = defaultdict(list)
    for clip in (corpus.clips[item] for item in train):
        words = words_of(clip.text, language)
        longest = max(longest, len(words))
        for word, following in pairwise(["", *words, ""]):
            successors[clip.speaker, word].append(following)
    for item in rng.choice(train, tries).tolist():
        words, word = [], ""
        for chance in rng.random(longest + 1):
            choices = successors[corpus.clips[item].speaker, word]
            if not (word := choices[int(chance * len(choices))]):
                yield separator(language).join(words), item
                break
            words.append(word)
