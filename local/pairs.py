"""The user's own parallel speech, listed in pairs.tsv."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.speech.pairs import Pair, Side, language_code
from transmodal.splits import split_named
from transmodal.tables import read_table

_REQUIRED = ("id", "src_lang", "src_audio", "tgt_lang", "tgt_audio")


class UserPairs:
    provenance = "The speech is that listed in pairs.tsv."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: a pairs.tsv, or the folder that holds it")
        self._table = location / "pairs.tsv" if location.is_dir() else location
        self._pairs: dict[str, Pair] = {}
        for number, row in read_table(self._table, _REQUIRED):
            try:
                self._pairs[row["id"]] = self._pair(row)
            except InputError as error:
                raise InputError(f"{self._table}: line {number}: {error}") from error
        if not self._pairs:
            raise InputError(f"{self._table}: has no rows below its header")

    def files(self) -> Iterator[Path]:
        yield self._table
        for pair in self._pairs.values():
            yield from (Path(pair.source.audio), Path(pair.target.audio))

    def pairs(self, folder: Path, jobs: int) -> list[Pair]:
        return list(self._pairs.values())

    def _pair(self, row: dict[str, str]) -> Pair:
        if empty := [name for name in _REQUIRED if not row[name]]:
            raise InputError(f"{empty[0]} is empty")
        if row["id"] in self._pairs:
            raise InputError(f"the id '{row['id']}' is used twice")
        split = split_named(row.get("split", ""))
        source, target = self._side(row, "src"), self._side(row, "tgt")
        if source.language == target.language:
            raise InputError(f"both sides are in {source.language}")
        return Pair(row["id"], split, source, target)

    def _side(self, row: dict[str, str], side: str) -> Side:
        audio = self._table.parent / row[f"{side}_audio"].replace("\\", "/")
        if not audio.is_file():
            raise InputError(f"{side}_audio: no such file: {audio}")
        text = " ".join(row.get(f"{side}_text", "").split())
        return Side(
            language_code(row[f"{side}_lang"]),
            str(audio.resolve()),
            text,
            row.get(f"{side}_speaker", ""),
        )
