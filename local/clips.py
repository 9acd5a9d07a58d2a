"""The user's own videos and transcripts, listed in clips.tsv."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.lips.clips import Clip
from transmodal.splits import split_named
from transmodal.tables import read_table
from transmodal.units.agreement import read_ctm, spoken

_REQUIRED = ("video", "text")


class UserClips:
    provenance = "The videos are those listed in clips.tsv."

    @dataclass
    class Options(Settings):
        alignments: str = ""  # A CTM file of words.

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: a clips.tsv, or the folder that holds it")
        self._table = location / "clips.tsv" if location.is_dir() else location
        self._ctm = [Path(options.alignments)] if options.alignments else []
        self._words = read_ctm(self._ctm[0]) if self._ctm else {}
        self._clips: dict[str, Clip] = {}
        for number, row in read_table(self._table, _REQUIRED):
            try:
                clip = self._clip(row)
            except InputError as error:
                raise InputError(f"{self._table}: line {number}: {error}") from error
            self._clips[clip.id] = clip
        if not self._clips:
            raise InputError(f"{self._table}: has no rows below its header")
        if self._ctm and not self._words.keys() & self._clips.keys():
            raise InputError(f"{self._ctm[0]}: has no id of {self._table}")

    def files(self) -> Iterator[Path]:
        yield from (self._table, *self._ctm)
        for clip in self._clips.values():
            yield from (Path(each) for each in (clip.video, clip.audio) if each)

    def clips(self) -> list[Clip]:
        return list(self._clips.values())

    def _clip(self, row: dict[str, str]) -> Clip:
        if empty := [name for name in _REQUIRED if not row[name]]:
            raise InputError(f"{empty[0]} is empty")
        name = row.get("id") or row["video"].replace("\\", "/")
        if name in self._clips:
            raise InputError(f"the id '{name}' is used twice")
        return Clip(
            " ".join(name.split()),
            split_named(row.get("split", "")),
            self._file(row, "video"),
            " ".join(row["text"].split()),
            row.get("speaker", ""),
            tuple(spoken(self._words.get(name, ()))),
            self._file(row, "audio") if row.get("audio") else "",
        )

    def _file(self, row: dict[str, str], column: str) -> str:
        path = self._table.parent / row[column].replace("\\", "/")
        if not path.is_file():
            raise InputError(f"{column}: no such file: {path}")
        return str(path.resolve())
