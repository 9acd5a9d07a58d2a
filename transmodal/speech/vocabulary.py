"""The translator's tokens, numbered as fairseq does: four specials, the units, then tags."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from transmodal.errors import InputError
from transmodal.units.sequences import UnitKind

BEGIN, PAD, END, UNKNOWN = range(4)
FIRST_UNIT = 4


@dataclass(frozen=True)
class Vocabulary:
    kind: UnitKind
    languages: tuple[str, ...]  # Their tags come last, so adding one renumbers nothing.
    layout: Literal["plain", "ko_utut", "utut"] = "plain"  # The others are of imported models.

    @property
    def mask(self) -> int:
        return FIRST_UNIT + self.kind.count

    def __len__(self) -> int:
        return self.mask + 1 + len(self.languages)

    def symbols(self) -> list[str]:
        """The names of all tokens after the four specials."""
        tags = [f"[{language}]" for language in self.languages]
        return [*map(str, range(self.kind.count)), "<mask>", *tags]

    def tag(self, language: str) -> int:
        if language not in self.languages:
            known = ", ".join(self.languages)
            raise InputError(f"unknown language '{language}': this model has {known}")
        return self.mask + 1 + self.languages.index(language)

    def tokens(self, units: Iterable[int], language: str) -> list[int]:
        """A sentence as the encoder reads it."""
        tag, middle = self.tag(language), [int(unit) + FIRST_UNIT for unit in units]
        return [BEGIN, *middle, END, tag] if self.layout == "utut" else [tag, *middle, END]

    def target_tokens(self, units: Iterable[int], language: str) -> list[int]:
        """A sentence as the decoder writes it, after the first token, which starts it."""
        start = {"plain": [], "ko_utut": [END], "utut": [self.tag(language)]}[self.layout]
        return [*start, *self.tokens(units, language)]
