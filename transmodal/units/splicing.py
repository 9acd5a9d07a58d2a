"""New sentences from old: the start of one and the end of another, joined where they agree."""

import random
from collections import defaultdict
from collections.abc import Iterable

_SHARED_UNITS = 3
_MOST_SHIFT = 0.2  # Between the joint's places in the two sentences, as shares of their lengths.
_TRIES = 20


class Splicer:
    def __init__(self, sentences: Iterable[list[int]]) -> None:
        self._places: dict[tuple[int, ...], list[tuple[list[int], int]]] = defaultdict(list)
        for units in sentences:
            for place in range(1, len(units) - _SHARED_UNITS):
                self._places[tuple(units[place : place + _SHARED_UNITS])].append((units, place))

    def splice(self, units: list[int], rng: random.Random) -> list[int]:
        """`units` with another ending, or as they are if none fits."""
        for _ in range(_TRIES):
            place = rng.randrange(len(units))
            if found := self._places.get(tuple(units[place : place + _SHARED_UNITS])):
                other, start = rng.choice(found)
                near = abs(place / len(units) - start / len(other)) < _MOST_SHIFT
                if place and near and other[start:] != units[place:]:
                    return units[:place] + other[start:]
        return units
