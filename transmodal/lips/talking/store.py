"""An experiment's `faces/` folder: the synthetic clips."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError
from transmodal.files import read_json, write_json
from transmodal.lips.settings import CROP
from transmodal.lips.store import SUMMARY_FILE, MouthCorpus
from transmodal.lips.talking import Script, TalkingFace
from transmodal.pictures import Pixels
from transmodal.shards import Shards

_FAILURES_TO_GIVE_UP = 20  # In a row.
_FAILURES_SHOWN = 5


def store_faces(face: TalkingFace, scripts: Sequence[Script], folder: Path, seed: int) -> None:
    shards, failures, in_a_row = Shards(folder), 0, 0

    def animated(items: range) -> Iterator[dict[str, NDArray[Any]]]:
        nonlocal failures, in_a_row
        for item in items:
            made = {"cuts": np.zeros((0, 3), int), "mouths": np.zeros((0, CROP, CROP), np.uint8)}
            try:
                result = face.animate(scripts[item], np.random.default_rng([seed, item]))
                made["cuts" if isinstance(result, list) else "mouths"] = np.array(result)
                in_a_row = 0
            except InputError as error:
                failures, in_a_row = failures + 1, in_a_row + 1
                if in_a_row == min(_FAILURES_TO_GIVE_UP, len(scripts)):
                    raise InputError(f"{error}; {in_a_row} talking faces failed in a row") from None
                if failures <= _FAILURES_SHOWN:
                    print(f"   skipped {error}", file=sys.stderr)
            yield made

    content = shards.fill(len(scripts), animated, "animating")
    frames = [
        shards.length("mouths", item) + int(np.diff(shards.get("cuts", item)[:, 1:]).sum())
        for item in range(len(scripts))
    ]
    print(f"   {np.count_nonzero(frames)} of {len(scripts)} sentences were animated", flush=True)
    texts = [script.text for script in scripts]
    write_json(folder / SUMMARY_FILE, {"digest": content, "texts": texts, "frames": frames})


class Faces:
    def __init__(self, folder: Path, corpus: MouthCorpus) -> None:
        summary = read_json(folder / SUMMARY_FILE)
        self.texts: list[str] = summary["texts"]
        self.lengths: list[int] = summary["frames"]  # 0 where the back end failed.
        self._shards, self._corpus = Shards(folder), corpus

    def frames(self, item: int) -> Pixels:
        cuts = [self._corpus.frames(*cut) for cut in self._shards.get("cuts", item).tolist()]
        return np.concatenate(cuts) if cuts else self._shards.get("mouths", item)
