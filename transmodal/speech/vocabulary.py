"""The translator's tokens, numbered as fairseq does: four specials, units, pieces, then tags."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from transmodal.errors import InputError
from transmodal.units.pieces import LONGEST_PIECE, Pieces
from transmodal.units.sequences import UnitKind

if TYPE_CHECKING:
    from torch import Tensor

BEGIN, PAD, END, UNKNOWN = range(4)
FIRST_UNIT = 4


@dataclass(frozen=True)
class Vocabulary:
    kind: UnitKind
    languages: tuple[str, ...]  # Their tags come last, so adding one renumbers nothing.
    layout: Literal["plain", "ko_utut", "utut"] = "plain"  # The others are of imported models.
    pieces: Pieces = ()  # Runs of units that have a token of their own.

    @cached_property
    def _runs(self) -> Pieces:
        """The units of each token from FIRST_UNIT up to the mask."""
        return (*((unit,) for unit in range(self.kind.count)), *self.pieces)

    @cached_property
    def _token_of(self) -> dict[tuple[int, ...], int]:
        return {run: token for token, run in enumerate(self._runs, FIRST_UNIT)}

    @property
    def mask(self) -> int:
        return FIRST_UNIT + len(self._runs)

    def __len__(self) -> int:
        return self.mask + 1 + len(self.languages)

    def symbols(self) -> list[str]:
        """The names of all tokens after the four specials."""
        tags = [f"[{language}]" for language in self.languages]
        return [*("+".join(map(str, run)) for run in self._runs), "<mask>", *tags]

    def sounds(self, centroids: Tensor) -> Tensor:
        """The units' centroids, followed by the mean one of each piece."""
        import torch

        return torch.stack([centroids[list(run)].mean(dim=0) for run in self._runs])

    def tag(self, language: str) -> int:
        if language not in self.languages:
            known = ", ".join(self.languages)
            raise InputError(f"unknown language '{language}': this model has {known}")
        return self.mask + 1 + self.languages.index(language)

    def tokens(self, units: Iterable[int], language: str) -> list[int]:
        """A sentence as the encoder reads it."""
        tag, middle = self.tag(language), self._longest_first(tuple(units))
        return [BEGIN, *middle, END, tag] if self.layout == "utut" else [tag, *middle, END]

    def target_tokens(self, units: Iterable[int], language: str) -> list[int]:
        """A sentence as the decoder writes it, after the first token, which starts it."""
        start = {"plain": [], "ko_utut": [END], "utut": [self.tag(language)]}[self.layout]
        return [*start, *self.tokens(units, language)]

    def units(self, tokens: Iterable[int]) -> list[int]:
        """What a sentence says, without its special tokens."""
        runs = (self._runs[each - FIRST_UNIT] for each in tokens if FIRST_UNIT <= each < self.mask)
        return [unit for run in runs for unit in run]

    def _longest_first(self, units: tuple[int, ...]) -> Iterator[int]:
        start, longest = 0, LONGEST_PIECE if self.pieces else 1
        while start < len(units):
            run = units[start : start + longest]
            while len(run) > 1 and run not in self._token_of:
                run = run[:-1]
            yield self._token_of[run]
            start += len(run)
