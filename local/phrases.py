"""The phrasebook, spoken by synthetic voices."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.local.phrasebook import MOST_SENTENCES, write_sentences
from transmodal.speech.pairs import Pair, Side
from transmodal.speech.speaking import speak_pairs
from transmodal.voices import ENGLISH_VOICE, KOREAN_VOICES


class SpokenPhrases:
    provenance = (
        "All data is synthetic: sentences from a small grammar, spoken by text-to-speech voices."
    )

    @dataclass
    class Options(Settings):
        train: int = 1100
        valid: int = 40
        test: int = 240
        seed: int = 0
        english_voices: tuple[str, ...] = (ENGLISH_VOICE,)
        # A training sentence gets one of its English wordings by chance; the others get all.
        rewordings: bool = False
        korean_voices: tuple[str, ...] = KOREAN_VOICES
        unseen_korean_voice: str = "espeak:ko+f5"  # Speaks every third test sentence, and no other.

        def check(self) -> None:
            self.require_positive("train", "valid", "test")
            if self.train + self.valid + self.test > MOST_SENTENCES:
                raise ValueError(f"the phrasebook holds at most {MOST_SENTENCES} sentences")
            if not (self.english_voices and self.korean_voices):
                raise ValueError("english_voices and korean_voices must each name a voice")

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is not None:
            raise InputError(
                "the phrases recipe writes its own corpus; use egs/pairs/s2st for --corpus"
            )
        self._options = options

    def files(self) -> list[Path]:
        return []

    def pairs(self, folder: Path, jobs: int) -> list[Pair]:
        pairs = list(self._plan())
        speak_pairs(pairs, folder, jobs)
        return pairs

    def _plan(self) -> Iterator[Pair]:
        options = self._options
        # Test sentences come first, so that they stay the same when the training set grows.
        splits = ["test"] * options.test + ["valid"] * options.valid + ["train"] * options.train
        for index, (split, text) in enumerate(
            zip(splits, write_sentences(len(splits), options.seed), strict=True)
        ):
            voice = options.korean_voices[index % len(options.korean_voices)]
            if split == "test" and index % 3 == 2:
                voice = options.unseen_korean_voice
            name = f"{split}{index:05}"
            korean = Side("ko", f"ko/{name}.wav", text.ko, voice)
            # By chance, so that nothing in the source tells the voice or the wording.
            rng, wordings = random.Random(f"{options.seed} {name}"), [text.en]
            if options.rewordings and text.en_reworded:
                wordings = rng.sample([text.en, text.en_reworded], 1 if split == "train" else 2)
            for pair, wording in zip((name, f"{name}b"), wordings, strict=False):
                english = Side("en", f"en/{pair}.wav", wording, rng.choice(options.english_voices))
                yield Pair(pair, split, korean, english)
