"""Parallel speech, and its division into train, valid and test."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import digest_values
from transmodal.scoring.normalise import normalise

SPLITS = ("train", "valid", "test")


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
    splits = [pair.split for pair in pairs]
    groups = [
        group for group in _related(pairs) if all(splits[index] == "train" for index in group)
    ]
    # Ordered by a hash, so that the order of the rows has no say.
    groups.sort(key=lambda group: min(digest_values(pairs[index].id) for index in group))
    for split, share in (("test", settings.test), ("valid", settings.valid)):
        wanted = (
            0 if split in splits else min(settings.most_pairs, max(1, round(share * len(pairs))))
        )
        while wanted > 0 and groups:
            group = groups.pop()
            if len(group) <= len(pairs) // 3:
                wanted -= len(group)
                for index in group:
                    splits[index] = split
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


def _related(pairs: Sequence[Pair]) -> list[list[int]]:
    """Groups of pairs that are linked by a shared recording or sentence."""
    from scipy.cluster.hierarchy import DisjointSet

    linked = DisjointSet(range(len(pairs)))
    first: dict[Hashable, int] = {}
    for index, pair in enumerate(pairs):
        for trait in _traits(pair):
            linked.merge(index, first.setdefault(trait, index))
    return [sorted(group) for group in linked.subsets()]
