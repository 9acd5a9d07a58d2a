"""Kaldi data directories: wav.scp, and any of text, utt2spk and segments.

`--corpus` is one directory, or a folder of them whose names start with train, dev, valid, test or
eval. `wav.scp.<language>` and `text.<language>` for two languages, as in ESPnet, give pairs.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import digest_values
from transmodal.media import SAMPLE_RATE, read_audio, write_wav
from transmodal.runtime import progress
from transmodal.scoring.files import read_transcripts
from transmodal.speech.pairs import Pair, Side, language_code

_SPLITS = {"train": "train", "dev": "valid", "val": "valid", "test": "test", "eval": "test"}
_FLAC_PIPE = re.compile(r"flac (?:-[cds]+ )+([^-|][^|]*?) ?\|")


@dataclass(frozen=True)
class _Entry:
    side: Side
    seconds: tuple[float, float] | None  # Where it is a part of its recording.


class KaldiDirectories:
    provenance = "The speech is that of the Kaldi data directories."

    @dataclass
    class Options(Settings):
        language: str = ""  # Of a plain wav.scp.

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None or not location.is_dir():
            raise InputError("this recipe needs --corpus: a Kaldi data directory, or their folder")
        self._language, location = options.language, location.resolve()
        named = {
            path: split
            for path in sorted(location.iterdir())
            for prefix, split in _SPLITS.items()
            if path.name.lower().startswith(prefix) and any(path.glob("wav.scp*"))
        }
        self._folders = named or {location: "train"}
        self._sides = {folder: self._read(folder) for folder in self._folders}

    def files(self) -> Iterator[Path]:
        for folder, sides in self._sides.items():
            yield from sorted(path for path in folder.iterdir() if path.is_file())
            yield from (Path(entry.side.audio) for side in sides for entry in side.values())

    def pairs(self, folder: Path, jobs: int) -> Iterator[Pair]:
        recording = lru_cache(2)(read_audio)

        def cut(entry: _Entry) -> Side:
            if entry.seconds is None:
                return entry.side
            name = f"segments/{digest_values(entry.side.audio, entry.seconds)}.wav"
            if not (folder / name).exists():
                start, end = (round(each * SAMPLE_RATE) for each in entry.seconds)
                samples = recording(Path(entry.side.audio))[start : end if end >= 0 else None]
                write_wav(folder / name, [samples])
            return Side(entry.side.language, name, entry.side.text, entry.side.speaker)

        for directory, sides in self._sides.items():
            for name in progress(sides[0], directory.name):
                source, target = cut(sides[0][name]), cut(sides[-1][name])
                yield Pair(f"{directory.name}-{name}", self._folders[directory], source, target)

    def _read(self, folder: Path) -> list[dict[str, _Entry]]:
        suffixes = sorted(path.suffix for path in folder.glob("wav.scp.??"))
        if len(suffixes) == 2:
            sides = [_read_side(folder, suffix, suffix[1:]) for suffix in suffixes]
            if lone := sides[0].keys() ^ sides[1].keys():
                raise InputError(f"{folder}: {min(lone)} is there in one language only")
            return sides
        if not (folder / "wav.scp").is_file():
            raise InputError(f"{folder}: has no wav.scp")
        if not self._language:
            raise InputError(
                f"{folder}: names no language; give one, as in --set corpus.language=en"
            )
        return [_read_side(folder, "", self._language)]


def _read_side(folder: Path, suffix: str, language: str) -> dict[str, _Entry]:
    def table(name: str) -> dict[str, str]:
        path = folder / f"{name}{suffix}"
        return read_transcripts(path) if path.is_file() else {}

    listing, texts, speakers = folder / f"wav.scp{suffix}", table("text"), table("utt2spk")
    recordings = {name: _audio_path(listing, name, line) for name, line in table("wav.scp").items()}
    entries = {}
    for name, place in (table("segments") or dict.fromkeys(recordings, "")).items():
        try:
            recording, start, end = place.split() if place else (name, "", "")
            audio, seconds = recordings[recording], (float(start), float(end)) if place else None
        except ValueError, KeyError:
            cause = "needs a recording of wav.scp, a start and an end"
            raise InputError(f"{folder / 'segments'}{suffix}: {name} {cause}") from None
        side = Side(
            language_code(language), str(audio), texts.get(name, ""), speakers.get(name, "")
        )
        entries[name] = _Entry(side, seconds)
    return entries


def _audio_path(listing: Path, name: str, line: str) -> Path:
    if decoded := _FLAC_PIPE.fullmatch(line):
        line = decoded[1]
    elif line.endswith("|"):
        raise InputError(f"{listing}: {name} is a command, and none is run; list the audio file")
    # Kaldi's relative paths start at the recipe's folder, somewhere above the directory.
    for base in listing.parents:
        if (base / line).is_file():
            return base / line
    raise InputError(f"{listing}: {name}: no such file: {line}")
