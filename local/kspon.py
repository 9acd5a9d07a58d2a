"""KsponSpeech: headerless .pcm files, with .trn lists or a .txt beside each.

The layout is known from others' loaders; this reader has never met the real corpus.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_text
from transmodal.runtime import progress
from transmodal.speech.pairs import Pair, Side, unpaired

_LISTS = {"train": "train", "dev": "valid", "eval_clean": "test", "eval_other": "test"}


def spoken_text(transcript: str) -> str:
    """What was said: the pronunciation of each `(spelling)/(pronunciation)`, without the tags."""
    text = re.sub(r"\([^()]*\)\s*/?\s*\(([^()]*)\)", r"\1", transcript)
    return " ".join(re.sub(r"(?<![A-Za-z])[blonu]/|[/+*]", "", text).split())


class KsponSpeech:
    provenance = "The speech is real: KsponSpeech, from AI Hub."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: the KsponSpeech folder")
        # By name, because the lists' folders differ from those of the unpacked archives.
        self._audio = {path.name: path for path in sorted(location.resolve().rglob("[!.]*.pcm"))}
        self._lists = [path for path in sorted(location.rglob("*.trn")) if path.stem in _LISTS]
        if not self._audio:
            raise InputError(f"{location}: has no .pcm files below it, so it is not KsponSpeech")

    def files(self) -> list[Path]:
        return [*self._lists, *self._audio.values()]

    def pairs(self, folder: Path, jobs: int) -> Iterator[Pair]:
        listed = dict(self._listed())
        for name, path in progress(self._audio.items(), "reading transcripts"):
            split, text = listed.get(name, ("train", ""))
            if not text and path.with_suffix(".txt").is_file():
                text = read_text(path.with_suffix(".txt"))
            yield unpaired(path.stem, split, Side("ko", str(path), spoken_text(text)))

    def _listed(self) -> Iterator[tuple[str, tuple[str, str]]]:
        for path in self._lists:
            for number, line in enumerate(read_text(path).split("\n"), 1):
                audio, separator, text = line.partition("::")
                if separator:
                    yield Path(audio.strip()).name, (_LISTS[path.stem], text)
                elif line.strip():
                    raise InputError(f"{path}: line {number} is not `path :: text`")
