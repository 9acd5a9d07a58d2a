"""What a translator does with its clusters, and how often it loops."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from transmodal.scoring.metrics import Metric
from transmodal.units.sequences import Integers

_LOOP_CHARACTERS = 8  # Two short words.
_EDGE_SHARE = 0.5
_LEAST_EDGE_USES = 3


def repeated_characters(text: str) -> int:
    """The length of the longest stretch that only repeats, whole, what comes just before it."""
    text, longest = f"{text} ", 0
    for period in range(1, len(text) // 2 + 1):
        for same, run in groupby(a == b for a, b in zip(text, text[period:], strict=False)):
            if same and (length := sum(run)) >= period:
                longest = max(longest, length)
    return longest


class HallucinationRate(Metric):
    """The share of sentences that repeat eight characters more than their reference does."""

    normalises: ClassVar[bool] = False

    def count(self, reference: str, hypothesis: str) -> Sequence[float]:
        excess = repeated_characters(hypothesis) - repeated_characters(reference)
        return [excess >= _LOOP_CHARACTERS, 1]

    def signature(self) -> str:
        return f"loop:{_LOOP_CHARACTERS}"


@dataclass(frozen=True)
class Usage:
    unused: list[int]
    starting: list[int]  # Clusters that mostly begin a sequence.
    ending: list[int]

    @classmethod
    def of(cls, collapsed: Iterable[Integers], count: int) -> Usage:
        uses, firsts, lasts = np.zeros((3, count), int)
        for sequence in collapsed:
            uses[np.unique(sequence)] += 1
            firsts[sequence[0]] += 1
            lasts[sequence[-1]] += 1
        needed = np.maximum(_LEAST_EDGE_USES, _EDGE_SHARE * uses)
        marked = (uses == 0, firsts >= needed, lasts >= needed)
        return cls(*(np.flatnonzero(each).tolist() for each in marked))


class AttentionMap:
    """The attention that each token pays to each cluster, summed over sentences."""

    def __init__(self, tokens: int, clusters: int) -> None:
        self.totals = np.zeros((tokens, clusters))

    def add(
        self, tokens: Sequence[int], clusters: Integers, attention: NDArray[np.float32]
    ) -> None:
        np.add.at(self.totals, np.ix_(np.array(tokens), clusters), attention)

    def attended(self) -> Integers:
        """The clusters that drew at least one token's worth of attention."""
        return np.flatnonzero(self.totals.sum(axis=0) >= 1)

    def clusters_per_token(self) -> Counter[int]:
        """Each attended cluster belongs to the token that attends to it most."""
        return Counter(self.totals[:, self.attended()].argmax(axis=0).tolist())
