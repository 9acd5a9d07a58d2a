"""A talking face made of the speaker's own words, put in a new order."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.lips.store import MouthCorpus
from transmodal.lips.talking import Cut, Script

_LONGEST_MARGIN = 10  # Frames of silence around the sentence.


class Resequencer:
    @dataclass
    class Options(Settings):
        candidates: int = 4  # Takes of each word that are tried, for the one that joins best.

        def check(self) -> None:
            self.require_positive("candidates")

    def __init__(self, options: Options) -> None:
        self._candidates = options.candidates
        self._takes: dict[tuple[str, str], list[Cut]] = defaultdict(list)
        self._thumbnail = lru_cache(1 << 16)(self._read_thumbnail)

    def study(self, corpus: MouthCorpus) -> None:
        self._corpus = corpus
        self._words = {item: corpus.words(item) for item in corpus.select("train")}
        for item, own in self._words.items():
            for word in (each for each in own if each.stop > each.start):
                speaker = corpus.clips[item].speaker
                self._takes[speaker, word.text].append(Cut(item, word.start, word.stop))

    def animate(self, script: Script, rng: np.random.Generator) -> list[Cut]:
        speaker = self._corpus.clips[script.item].speaker
        cuts: list[Cut] = []
        for word in script.words:
            if not (takes := self._takes.get((speaker, word))):
                raise InputError(f"'{script.text}': the speaker has no aligned take of '{word}'")
            tried = [takes[each] for each in rng.integers(len(takes), size=self._candidates)]
            cuts.append(min(tried, key=lambda cut: self._jump(cuts[-1], cut)) if cuts else tried[0])
        before, after = rng.integers(_LONGEST_MARGIN + 1, size=2).tolist()
        if cuts[0].start == self._words[cuts[0].item][0].start:
            cuts[0] = cuts[0]._replace(start=max(0, cuts[0].start - before))
        if cuts[-1].stop == self._words[cuts[-1].item][-1].stop:
            end = self._corpus.lengths[cuts[-1].item]
            cuts[-1] = cuts[-1]._replace(stop=min(end, cuts[-1].stop + after))
        return cuts

    def _jump(self, previous: Cut, following: Cut) -> float:
        """How far `following` starts from how `previous` really went on."""
        natural = min(previous.stop, self._corpus.lengths[previous.item] - 1)
        change = self._thumbnail(previous.item, natural) - self._thumbnail(*following[:2])
        return float(change @ change)

    def _read_thumbnail(self, item: int, frame: int) -> NDArray[np.float32]:
        lips = self._corpus.frames(item, frame, frame + 1)[0, 24:72:3, 16:80:4]
        return lips.astype(np.float32).ravel()
