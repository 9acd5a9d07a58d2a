"""Untranslated speech, laid out as `<speaker>/<name>.wav`."""

from dataclasses import dataclass
from pathlib import Path

from transmodal import InputError
from transmodal.speech.pairs import Pair, Side, unpaired


class SpeakerFolders:
    provenance = "The recordings are the lab's own."

    @dataclass
    class Options:  # The config's key `corpus`.
        language: str = "en"

    def __init__(self, location: Path | None, options: Options) -> None:
        self._language = options.language
        self._paths = sorted(location.resolve().glob("*/*.wav")) if location else []
        if not self._paths:
            raise InputError("--corpus must be a folder of <speaker>/<name>.wav")

    def files(self) -> list[Path]:
        return self._paths

    def pairs(self, folder: Path, jobs: int) -> list[Pair]:
        """The recipe takes valid and test out of train."""
        return [
            unpaired(
                f"{path.parent.name}-{path.stem}",
                "train",
                Side(self._language, str(path), speaker=path.parent.name),
            )
            for path in self._paths
        ]
