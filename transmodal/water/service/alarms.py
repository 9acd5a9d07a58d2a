"""Limits on a target or a probe."""

import math
from dataclasses import dataclass

from transmodal.errors import InputError

_DEADBAND = 0.02  # Of the limit, so that a value that hovers there raises one alarm.


@dataclass(frozen=True)
class Limit:
    name: str
    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def parse(cls, text: str) -> Limit:
        """From NAME=HIGH, NAME=LOW:HIGH or NAME=LOW:."""
        name, _, span = text.rpartition("=")
        low, _, high = span.rpartition(":")
        try:
            limit = cls(name.strip(), float(low or "-inf"), float(high or "inf"))
            if limit.name and (low or high) and limit.low < limit.high:
                return limit
        except ValueError:
            pass
        raise InputError(f"--limit {text}: expected NAME=HIGH or NAME=LOW:HIGH")

    def state(self, value: float, before: str) -> str:
        """`high`, `low` or `normal`. No value changes nothing."""
        if math.isnan(value):
            return before
        if value > self.high or (
            before == "high" and value > self.high - _DEADBAND * abs(self.high)
        ):
            return "high"
        if value < self.low or (before == "low" and value < self.low + _DEADBAND * abs(self.low)):
            return "low"
        return "normal"
