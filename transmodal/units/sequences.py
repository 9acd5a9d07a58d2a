"""Unit sequences, and the label that says which codebook they belong to."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError

Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class UnitKind:
    fingerprint: str  # Of the encoder's weights, its layer and the codebook.
    count: int
    collapsed: bool

    def __str__(self) -> str:
        form = "collapsed" if self.collapsed else "uncollapsed"
        return f"{form} units of codebook {self.fingerprint}"

    def require_same(self, other: UnitKind, source: object) -> None:
        if other != self:
            raise InputError(f"{source}: mismatched codebook: made for {other}, not for {self}")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> UnitKind:
        return cls(**json.loads(text))


def collapse(frames: Integers) -> tuple[Integers, Integers]:
    """Each run of equal units as one unit, and the runs' lengths in frames."""
    starts = np.flatnonzero(np.diff(frames, prepend=-1))
    return frames[starts], np.diff(starts, append=len(frames))
