"""AV-HuBERT's lists: `<split>.tsv`, with `.wrd` transcripts and perhaps `.km` cluster IDs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_text
from transmodal.lips.clips import Clip
from transmodal.lips.clusters.files import read_km
from transmodal.splits import SPLITS


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


class AvHubertLists:
    provenance = "The clips are those of the AV-HuBERT lists."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None or not (location / "train.tsv").is_file():
            raise InputError("this recipe needs --corpus: the folder of train.tsv and train.wrd")
        self.has_clusters = (location / "train.km").exists()
        self._lists = [path for split in SPLITS if (path := location / f"{split}.tsv").exists()]
        self._clips = [clip for path in self._lists for clip in self._read(path)]

    def files(self) -> list[Path]:
        lists = (path.with_suffix(each) for path in self._lists for each in (".tsv", ".wrd", ".km"))
        media = (Path(each) for clip in self._clips for each in (clip.video, clip.audio))
        # With cluster IDs, the videos need not be at hand.
        return [path for path in (*lists, *media) if path.is_file()]

    def clips(self) -> list[Clip]:
        return self._clips

    def _read(self, path: Path) -> Iterator[Clip]:
        root, *rows = _lines(path) or [""]
        if "\t" in root or not rows:
            raise InputError(
                f"{path}: expected a line with the root folder, then a row for each clip"
            )
        texts = _lines(path.with_suffix(".wrd"))
        clusters = read_km(path.with_suffix(".km")) if self.has_clusters else [()] * len(rows)
        for suffix, count in ((".wrd", len(texts)), (".km", len(clusters))):
            if count != len(rows):
                raise InputError(
                    f"{path.with_suffix(suffix)}: has {count} lines for {len(rows)} clips"
                )
        folder = path.resolve().parent / root.strip('"')
        for row, text, ids in zip(rows, texts, clusters, strict=True):
            if len(cells := [cell.strip(' "') for cell in row.split("\t")]) != 5:
                raise InputError(
                    f"{path}: '{row[:60]}' is not id, video, audio, frames and samples"
                )
            video, audio = (str(folder / each) for each in cells[1:3])
            yield Clip(cells[0], path.stem, video, text, Path(video).parent.name, (), audio, ids)
