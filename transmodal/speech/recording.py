"""A recording as units, and the file that `transmodal units` writes and `speak` reads."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from transmodal.config import Settings, validate
from transmodal.errors import InputError
from transmodal.files import read_versioned, write_text
from transmodal.units.sequences import UnitKind

FORMAT_VERSION = 2


@dataclass
class Segment(Settings):
    """The speech between two pauses."""

    pause_before: float  # Seconds.
    units: list[int]
    durations: list[int] | None = None  # In 20 ms frames, where the units came from speech.


@dataclass
class SourceVoice(Settings):
    encoder: str  # A fingerprint: the vector means nothing to a model with another.
    vector: list[float]


@dataclass
class UnitRecording(Settings):
    kind: UnitKind
    language: str
    segments: list[Segment]
    voice: SourceVoice | None = None

    def check(self) -> None:
        for segment in self.segments:
            if (
                not segment.units
                or not 0 <= min(segment.units) <= max(segment.units) < self.kind.count
            ):
                raise ValueError(f"each segment needs units, from 0 to {self.kind.count - 1}")

    def units(self) -> list[int]:
        return [unit for segment in self.segments for unit in segment.units]

    def save(self, path: Path) -> None:
        write_text(path, json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}) + "\n")

    @classmethod
    def load(cls, path: Path) -> UnitRecording:
        stored = read_versioned(path, FORMAT_VERSION)
        del stored["format_version"]
        recording = validate(cls, stored, str(path))
        if not recording.segments:
            raise InputError(f"{path}: is empty: it has no segments")
        return recording
