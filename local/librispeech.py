"""LibriSpeech: `<subset>/<speaker>/<chapter>/`, each with FLAC files and their transcripts."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.scoring.files import read_transcripts
from transmodal.speech.pairs import Pair, Side, unpaired

_SPLITS = {"dev": "valid", "test": "test"}


class LibriSpeech:
    provenance = "The speech is real: LibriSpeech (Panayotov, Chen, Povey and Khudanpur, 2015)."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: the LibriSpeech folder")
        self._lists = sorted(location.resolve().rglob("[!.]*.trans.txt"))
        if not self._lists:
            raise InputError(f"{location}: has no *.trans.txt below it, so it is not LibriSpeech")
        self._utterances = [each for path in self._lists for each in _read_chapter(path)]

    def files(self) -> list[Path]:
        return [*self._lists, *(Path(each.source.audio) for each in self._utterances)]

    def pairs(self, folder: Path, jobs: int) -> list[Pair]:
        return self._utterances


def _read_chapter(transcripts: Path) -> Iterator[Pair]:
    split = _SPLITS.get(transcripts.parent.parent.parent.name.partition("-")[0], "train")
    for name, text in read_transcripts(transcripts).items():
        if not (audio := transcripts.parent / f"{name}.flac").is_file():
            raise InputError(f"{transcripts}: no such file: {audio}")
        yield unpaired(name, split, Side("en", str(audio), text, name.partition("-")[0]))
