"""One lazy registry. Everything in it, ours or not, comes from a package's entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from transmodal.errors import InputError

KINDS = (
    "baselines",
    "clip_encoders",
    "commands",
    "corpora",
    "demos",
    "encoders",
    "fairseq",
    "image_encoders",
    "metrics",
    "recipes",
    "recognisers",
    "reorderers",
    "speakers",
    "systems",
    "talking_faces",
    "vocoders",
    "voices",
)


@cache
def _installed() -> Any:
    return entry_points()  # Scanning every package is slow, so do it once for all kinds.


def _entries(kind: str) -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in _installed().select(group=f"transmodal.{kind}")}


def names(kind: str) -> list[str]:
    return sorted(_entries(kind))


def get(kind: str, name: str) -> Any:
    """Import and return what is registered as `name` in the group `transmodal.<kind>`."""
    entries = _entries(kind)
    if name not in entries:
        raise InputError(f"'{name}' is not one of the {kind}: {', '.join(sorted(entries))}")
    return entries[name].load()


def plugin_dir() -> Path:
    """Where the fairseq user directory is. Importing it would register it a second time."""
    spec = find_spec("transmodal.plugins")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent
