"""CNVSRC, CN-CVS and auto_avsr: `<split>.csv` lists of `dataset,path,frames,token IDs`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.lips.clips import Clip
from transmodal.splits import SPLITS
from transmodal.tables import read_rows
from transmodal.tokens import Tokens


def _only(root: Path, pattern: str, option: str) -> Path:
    found = [path for depth in range(3) for path in root.glob("*/" * depth + pattern)]
    if len(found) != 1:
        raise InputError(f"{root}: has {len(found)} files named {pattern}; set corpus.{option}")
    return found[0]


class Cnvsrc:
    provenance = "The videos are real: those of the CNVSRC lists."

    @dataclass
    class Options(Settings):
        lists: str = ""  # The folder of train.csv; by default it is sought below the corpus.
        units: str = ""  # The `token id` file that the lists were written with; likewise.

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: the folder that holds the datasets")
        self._root = location.resolve()
        lists = Path(options.lists or _only(location, "train.csv", "lists").parent)
        self._units = Path(options.units or _only(location, "*units.txt", "units"))
        self._tokens = Tokens.read_units(self._units)
        self._lists = {
            split: path
            for split in SPLITS
            if (path := lists / f"{split}.csv").exists() or split == "train"
        }
        self._clips = [clip for each in self._lists.items() for clip in self._read(*each)]

    def files(self) -> list[Path]:
        return [self._units, *self._lists.values(), *(Path(clip.video) for clip in self._clips)]

    def clips(self) -> list[Clip]:
        return self._clips

    def _read(self, split: str, path: Path) -> Iterator[Clip]:
        for index, (number, (dataset, name, _, written, *_)) in enumerate(read_rows(path, 4)):
            if not index and not any(map(str.isdecimal, written)):
                continue  # A header.
            ids = [int(each) if each.isdecimal() else 0 for each in written.split()]
            if not all(0 < each < self._tokens.end for each in ids):
                raise InputError(f"{path}: line {number} has token IDs that {self._units} lacks")
            relative = Path(dataset, name.replace("\\", "/"))
            if not (self._root / relative).is_file():
                raise InputError(f"{path}: line {number}: no such file: {self._root / relative}")
            video, speaker = str(self._root / relative), str(relative.parent)
            yield Clip(str(relative.with_suffix("")), split, video, self._tokens.text(ids), speaker)
