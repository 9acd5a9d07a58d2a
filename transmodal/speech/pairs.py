"""Parallel speech, and its division into train, valid and test."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.scoring.normalise import normalise
from transmodal.splits import SPLITS, fill_splits


@dataclass(frozen=True)
class Side:
    language: str
    audio: str  # Absolute, or relative to the folder that the corpus was given to fill.
    text: str = ""
    speaker: str = ""


@dataclass(frozen=True)
class Pair:
    id: str
    split: str
    source: Side
    target: Side


def unpaired(name: str, split: str, side: Side) -> Pair:
    """An utterance without a translation is the pair of it with itself."""
    return Pair(name, split, side, side)


class PairCorpus(Protocol):
    """Registered in `transmodal.corpora`. `Options` is the dataclass of the config's `corpus`."""

    Options: ClassVar[type[Any]]
    provenance: str  # A sentence for the report: what is real and what is synthetic.

    def __init__(self, location: Path | None, options: Any) -> None: ...

    def files(self) -> Iterable[Path]:
        """The raw files, so that a change to one is noticed."""

    def pairs(self, folder: Path, jobs: int) -> Iterable[Pair]:
        """List the pairs, writing any audio below `folder` and keeping what is there already."""


@dataclass
class SplitSettings(Settings):
    valid: float
    test: float
    most_pairs: int

    def check(self) -> None:
        self.require_positive("valid", "test", "most_pairs")
        if self.valid + self.test >= 1:
            raise ValueError("valid and test must leave something to train on")


def language_code(text: str) -> str:
    code = text.strip().lower().replace("_", "-")
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,30}", code):
        raise InputError(f"'{text}' is not a language code such as en or ko")
    return code


def complete_splits(pairs: Sequence[Pair], settings: SplitSettings, source: object) -> list[Pair]:
    """Take valid and test out of train where the corpus has none; refuse a pair in two splits."""
    _refuse_leaks(pairs, source)
    ids, given = [pair.id for pair in pairs], [pair.split for pair in pairs]
    shares = settings.valid, settings.test, settings.most_pairs
    splits = fill_splits(ids, given, map(_traits, pairs), *shares)
    if missing := [split for split in SPLITS if split not in splits]:
        raise InputError(
            f"{source}: no pairs for {' or '.join(missing)}: there are too few that share no "
            "recording or sentence with the others; add some, or fill in the split column"
        )
    return [replace(pair, split=split) for pair, split in zip(pairs, splits, strict=True)]


def _refuse_leaks(pairs: Sequence[Pair], source: object) -> None:
    first: dict[frozenset[str], Pair] = {}
    for pair in pairs:
        other = first.setdefault(frozenset((pair.source.audio, pair.target.audio)), pair)
        if other.split != pair.split:
            raise InputError(
                f"{source}: {other.id} ({other.split}) and {pair.id} ({pair.split}) are the same "
                "recordings; list a pair once, since it is trained in both directions"
            )


def _traits(pair: Pair) -> Iterator[Hashable]:
    for side in (pair.source, pair.target):
        yield side.audio
        if text := normalise(side.text, side.language):
            yield side.language, text
