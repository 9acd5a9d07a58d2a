"""The user's own videos, each with a JSON graph of the same stem beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.pictures import stated_picture
from transmodal.splits import SPLIT_NAMES
from transmodal.video.graphs import read_graph
from transmodal.video.settings import ClipShape
from transmodal.video.videos import Video, decoded

_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".gif")


class GraphClips:
    provenance = "The videos and graphs are the user's own."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: a folder of videos and JSON graphs")
        files = sorted(location.rglob("[!.]*"))
        graphs = {
            str(each.with_suffix("")).casefold(): each
            for each in files
            if each.suffix.lower() == ".json"
        }
        self._folder, self._pairs = location, {}
        for video in (each for each in files if each.suffix.lower() in _SUFFIXES):
            if (stem := str(video.with_suffix("")).casefold()) not in graphs:
                raise InputError(f"{video}: has no {video.stem}.json beside it")
            self._pairs[video] = graphs[stem]
        if not self._pairs:
            raise InputError(f"{location}: has no videos below it")

    def files(self) -> list[Path]:
        return [*self._pairs, *self._pairs.values()]

    def videos(self, clip: ClipShape) -> Iterator[Video]:
        for video, path in self._pairs.items():
            name, graph, stated = (
                video.relative_to(self._folder),
                read_graph(path),
                stated_picture(video),
            )
            if stated.frames and graph.scenes[-1].frame >= stated.frames:
                raise InputError(
                    f"{path}: has frame {graph.scenes[-1].frame}, "
                    f"but the video has {stated.frames} frames"
                )
            split = SPLIT_NAMES.get(name.parts[0].lower(), "train")
            yield Video(
                name.as_posix(),
                split,
                graph.retimed(clip.rate / stated.rate),
                partial(decoded, video, clip),
            )
