"""LRS3: `{pretrain,trainval,test}/<talk>/<clip>.mp4` with a `.txt` each, or AV-HuBERT's lists."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_text
from transmodal.lips.clips import Clip
from transmodal.local.avhubert import AvHubertLists
from transmodal.units.agreement import Span

_NOISE_MARK = re.compile(r"\{.*?\}")
_LONGEST_SECONDS = 15  # Pretrain videos are cut to this, between words.


class Lrs3:
    provenance = "The videos are real: LRS3 (Afouras, Chung and Zisserman, 2018)."

    @dataclass
    class Options(Settings):
        pretrain: bool = False  # Add its 407 hours to the 30 of trainval.

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: the LRS3 folder")
        self._lists, self._videos = None, []
        if (location / "train.tsv").is_file():
            self._lists = AvHubertLists(location, AvHubertLists.Options())
        else:
            for part in ("trainval", "test", *["pretrain"] * options.pretrain):
                if not (found := sorted(location.resolve().glob(f"{part}/*/[!.]*.mp4"))):
                    raise InputError(f"{location}: has no {part}/<talk>/<clip>.mp4, as LRS3 does")
                self._videos += found
        self.has_clusters = bool(self._lists and self._lists.has_clusters)

    def files(self) -> list[Path]:
        transcripts = [video.with_suffix(".txt") for video in self._videos]
        return self._lists.files() if self._lists else [*self._videos, *transcripts]

    def clips(self) -> list[Clip]:
        if self._lists:
            return self._lists.clips()
        return [clip for video in self._videos for clip in _read(video)]


def _read(video: Path) -> Iterator[Clip]:
    path, (part, talk) = video.with_suffix(".txt"), video.parts[-3:-1]
    written = _NOISE_MARK.sub("", read_text(path))
    if not (text := re.search(r"^\s*text:(.*)", written, re.IGNORECASE | re.MULTILINE)):
        raise InputError(f"{path}: has no line that starts with `Text:`")
    split = "test" if part == "test" else "train"
    whole = Clip(f"{part}/{talk}/{video.stem}", split, str(video), text[1].strip(), talk)
    rows = re.findall(r"^(\S+)\s+(\d+\.\d+)\s+(\d+\.\d+)\s", written + "\n", re.MULTILINE)
    if not rows:
        yield whole
        return
    for number, words in enumerate(_runs([Span(float(a), float(b), word) for word, a, b in rows])):
        start, said = words[0].start, " ".join(word.label for word in words)
        shifted = tuple(Span(word.start - start, word.end - start, word.label) for word in words)
        window = start, words[-1].end
        yield replace(whole, id=f"{whole.id}_{number}", text=said, words=shifted, window=window)


def _runs(words: Sequence[Span]) -> Iterator[Sequence[Span]]:
    """Cut at the longest pause of the later two thirds of what fits."""
    while words[-1].end - words[0].start > _LONGEST_SECONDS and len(words) > 1:
        fitting = sum(word.end - words[0].start <= _LONGEST_SECONDS for word in words)
        places = range(max(1, fitting // 3), max(2, fitting + 1))
        cut = max((words[at].start - words[at - 1].end, at) for at in places)[1]
        yield words[:cut]
        words = words[cut:]
    yield words
