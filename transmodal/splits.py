"""Dividing a corpus into train, valid and test."""

from collections.abc import Hashable, Iterable, Sequence

from transmodal.errors import InputError
from transmodal.files import digest_values

SPLITS = ("train", "valid", "test")
SPLIT_NAMES = {
    **{name: name for name in SPLITS},
    "": "train",
    "training": "train",
    "dev": "valid",
    "val": "valid",
    "validation": "valid",
}


def split_named(text: str) -> str:
    split = SPLIT_NAMES.get(text.lower(), text.lower())
    if split not in SPLITS:
        raise InputError(f"split is '{text}'; it must be train, valid or test")
    return split


def fill_splits(
    ids: Sequence[str],
    given: Sequence[str],
    traits: Iterable[Iterable[Hashable]],
    valid: float,
    test: float,
    most: int,
) -> list[str]:
    """Take the splits that are absent out of train. Items that share a trait stay together."""
    splits = list(given)
    groups = [group for group in _related(traits) if all(splits[at] == "train" for at in group)]
    # Ordered by a hash, so that the order of the rows has no say.
    groups.sort(key=lambda group: min(digest_values(ids[index]) for index in group))
    for split, share in (("test", test), ("valid", valid)):
        wanted = 0 if split in splits else min(most, max(1, round(share * len(ids))))
        while wanted > 0 and groups:
            group = groups.pop()
            if len(group) <= len(ids) // 3:
                wanted -= len(group)
                for index in group:
                    splits[index] = split
    return splits


def _related(traits: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    from scipy.cluster.hierarchy import DisjointSet

    linked = DisjointSet()
    first: dict[Hashable, int] = {}
    for index, own in enumerate(traits):
        linked.add(index)
        for trait in own:
            linked.merge(index, first.setdefault(trait, index))
    return [sorted(group) for group in linked.subsets()]
