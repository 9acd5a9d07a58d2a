"""Any parallel text, spoken by synthetic voices."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.scoring.normalise import normalise
from transmodal.speech.pairs import Pair, Side, language_code
from transmodal.speech.speaking import speak_pairs
from transmodal.tables import read_rows
from transmodal.voices import ENGLISH_VOICE, KOREAN_VOICES

_HEADER_NAMES = {"english", "korean", "source", "target", "src", "tgt", "영어", "한국어"}


class SpokenText:
    provenance = "The sentences are those of the corpus; all speech is synthetic."

    @dataclass
    class Options(Settings):
        languages: tuple[str, str] = ("en", "ko")  # Of the first two columns.
        # Taken in turn. A language that is not listed gets espeak-ng's voice.
        voices: dict[str, tuple[str, ...]] = field(
            default_factory=lambda: {"en": (ENGLISH_VOICE,), "ko": KOREAN_VOICES}
        )
        most_pairs: int = 0  # Only the first so many; 0 for all.

        def check(self) -> None:
            if self.languages[0] == self.languages[1]:
                raise ValueError("languages must differ")

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError(
                "this recipe needs --corpus: a table of a sentence and its translation"
            )
        self._table, self._options = location, options
        self._languages = [language_code(each) for each in options.languages]
        rows = [
            (number, [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells[:2]])
            for number, cells in read_rows(location, 2)
        ]
        if {cell.lower() for cell in rows[0][1]} <= {*_HEADER_NAMES, *self._languages}:
            del rows[0]
        if not rows:
            raise InputError(f"{location}: has no rows below its header")
        self._rows = rows[: options.most_pairs or None]
        for number, texts in self._rows:
            if not all(map(normalise, texts, self._languages, strict=True)):
                raise InputError(f"{location}: line {number}: a sentence has no words to speak")
        if "ko" in self._languages:
            self._find_korean()

    def _find_korean(self) -> None:
        """Its script shows its column, and a voice would read the wrong one without complaint."""
        counts = [
            sum(bool(re.search("[가-힣]", texts[column])) for _, texts in self._rows)
            for column in (0, 1)
        ]
        if 2 * max(counts) < len(self._rows):
            raise InputError(f"{self._table}: has no Korean column; set corpus.languages")
        if counts[self._languages.index("ko")] < max(counts):
            self._languages.reverse()

    def files(self) -> list[Path]:
        return [self._table]

    def pairs(self, folder: Path, jobs: int) -> list[Pair]:
        pairs = []
        for index, (_, texts) in enumerate(self._rows):
            name, sides = f"{index:07}", []
            for language, text in zip(self._languages, texts, strict=True):
                voices = self._options.voices.get(language) or (f"espeak:{language}",)
                voice = voices[index % len(voices)]
                sides.append(Side(language, f"{language}/{name}.wav", text, voice))
            pairs.append(Pair(name, "train", *sides))
        speak_pairs(pairs, folder, jobs)
        return pairs
