"""AI Hub's multilingual read speech for translation (dataset 71524).

The layout is known only from others' loaders, and this reader has never met the real corpus. So the
keys of the labels, and the pattern that pairs the recordings, are options.
"""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_text
from transmodal.runtime import in_threads, progress
from transmodal.speech.pairs import Pair, Side, language_code

logger = logging.getLogger(__name__)


class AiHub:
    provenance = "The speech is real: AI Hub's multilingual read speech."

    @dataclass
    class Options(Settings):
        languages: tuple[str, ...] = ("ko", "en")  # The first is paired with each of the others.
        # Recordings make a pair if all groups of their stems but `language` agree.
        pattern: str = r"(?P<prefix>.+)_(?P<language>[A-Za-z]{2})_(?P<number>\d+)"
        language_names: dict[str, str] = field(default_factory=lambda: {"jp": "ja", "kr": "ko"})
        text_key: str = "dialogs.text"
        speaker_key: str = "dialogs.speakerId"

        def check(self) -> None:
            if len(set(self.languages)) < 2:
                raise ValueError("languages must name two or more")
            try:
                groups = re.compile(self.pattern).groupindex
            except re.error as error:
                raise ValueError(f"pattern is no regular expression: {error}") from error
            if "language" not in groups or len(groups) < 2:
                raise ValueError("pattern needs the group (?P<language>...) and another named one")

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None or not location.is_dir():
            raise InputError("this recipe needs --corpus: the folder above the audio and labels")
        self._options, self._location = options, location
        self._files: dict[str, dict[str, Path]] = {".wav": {}, ".json": {}}
        for path in progress(location.resolve().rglob("[!.]*"), "listing"):
            by_stem = self._files.get(path.suffix.lower(), {})
            if (other := by_stem.setdefault(path.stem, path)) != path:
                raise InputError(f"{path}: has the same name as {other}; unpack each archive once")
        self._matches = list(self._matched())
        if not self._matches:
            example = next(iter(self._files[".wav"]), None)
            cause = (
                f"corpus.pattern pairs no stems such as {example}" if example else "no .wav files"
            )
            raise InputError(f"{location}: no {'-'.join(options.languages)} pairs: {cause}")

    def files(self) -> list[Path]:
        return sorted(path for by_stem in self._files.values() for path in by_stem.values())

    def pairs(self, folder: Path, jobs: int) -> list[Pair]:
        paired = {path for _, *sides in self._matches for _, path in sides}
        if unpaired := len(self._files[".wav"]) - len(paired):
            logger.warning("%s: %d recordings are in no pair", self._location, unpaired)
        read = in_threads(
            lambda match: Pair(match[0], "train", self._side(*match[1]), self._side(*match[2])),
            self._matches,
            jobs,
        )
        pairs = list(progress(read, "reading labels", len(self._matches)))
        if self._files[".json"] and not any(pair.source.text for pair in pairs):
            key = self._options.text_key
            raise InputError(f"{self._location}: no label has a text at {key}; set corpus.text_key")
        return pairs

    def _matched(self) -> Iterator[tuple[str, tuple[str, Path], tuple[str, Path]]]:
        sentences: dict[str, dict[str, Path]] = defaultdict(dict)
        for stem, path in sorted(self._files[".wav"].items()):
            if found := re.fullmatch(self._options.pattern, stem):
                groups = found.groupdict("")
                name = groups.pop("language").lower()
                language = language_code(self._options.language_names.get(name, name))
                recordings = sentences["_".join(groups.values())]
                if (other := recordings.setdefault(language, path)) != path:
                    raise InputError(f"{path}: corpus.pattern cannot tell it from {other}")
        first, *others = map(language_code, self._options.languages)
        for name, recordings in sentences.items():
            for second in others:
                if first in recordings and second in recordings:
                    yield (
                        f"{name}_{second}",
                        (first, recordings[first]),
                        (second, recordings[second]),
                    )

    def _side(self, language: str, audio: Path) -> Side:
        path = self._files[".json"].get(audio.stem)
        try:
            # Not strict: transcripts hold raw line breaks and tabs.
            label = json.loads(read_text(path), strict=False) if path else {}
        except ValueError as error:
            raise InputError(f"{path}: not valid JSON ({error})") from error
        text, speaker = (
            _at(label, key) for key in (self._options.text_key, self._options.speaker_key)
        )
        return Side(language, str(audio), text, speaker)


def _at(label: Any, key: str) -> str:
    """The text at a dotted key, in which numbers index lists; empty if there is none."""
    for part in key.split("."):
        if isinstance(label, list):
            label = {str(index): each for index, each in enumerate(label)}
        label = label.get(part) if isinstance(label, dict) else None
    label = f"{label:.15g}" if isinstance(label, float) else label
    return " ".join(str(label).split()) if isinstance(label, str | int) else ""
