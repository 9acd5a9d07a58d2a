"""CVSS: Common Voice clips in one language, with synthetic English translations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.speech.pairs import Pair, Side, language_code
from transmodal.tables import read_rows

_PARTS = {"train": "train", "dev": "valid", "test": "test"}


class Cvss:
    provenance = "CVSS: the source speech is real (Common Voice), and the English is synthetic."

    @dataclass
    class Options(Settings):
        clips: str = "clips"  # Common Voice 4's folder; absolute, or relative to --corpus.
        language: str = ""  # By default, what each clip's name says.

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: the folder that holds CVSS's train.tsv")
        self._location, self._options = location.resolve(), options
        self._clips = self._location / Path(options.clips).expanduser()
        if not self._clips.is_dir():
            raise InputError(f"{self._clips}: no such folder; set corpus.clips to Common Voice's")
        self._pairs = [pair for part in _PARTS for pair in self._read(part)]

    def files(self) -> Iterator[Path]:
        yield from (self._location / f"{part}.tsv" for part in _PARTS)
        yield from (Path(side.audio) for pair in self._pairs for side in (pair.source, pair.target))

    def pairs(self, folder: Path, jobs: int) -> list[Pair]:
        return self._pairs

    def _read(self, part: str) -> Iterator[Pair]:
        table = self._location / f"{part}.tsv"
        for number, (clip, text, *_) in read_rows(table, 2):
            source, target = self._clips / clip, self._location / part / f"{clip}.wav"
            named = re.match(r"common_voice_([A-Za-z-]+)_", clip)
            language = self._options.language or (named[1] if named else "")
            if missing := [path for path in (source, target) if not path.is_file()]:
                raise InputError(f"{table}: line {number}: no such file: {missing[0]}")
            if not language:
                raise InputError(f"{table}: line {number}: names no language; set corpus.language")
            yield Pair(
                source.stem,
                _PARTS[part],
                Side(language_code(language), str(source)),
                Side("en", str(target), text),
            )
