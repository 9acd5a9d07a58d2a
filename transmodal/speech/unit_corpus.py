"""The units of an `AudioCorpus`: the folder that `fairseq-train` takes as its data."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from transmodal.bundle import load_tensors, save_tensors
from transmodal.files import read_versioned, write_json
from transmodal.shards import Shards
from transmodal.speech.audio_corpus import LEFT_OUT, SUMMARY_FILE, AudioCorpus
from transmodal.speech.vocabulary import Vocabulary
from transmodal.units.quantiser import Quantiser
from transmodal.units.sequences import Integers, UnitKind

FORMAT_VERSION = 2


class UnitCorpus:
    def __init__(self, folder: Path) -> None:
        summary = read_versioned(folder / SUMMARY_FILE, FORMAT_VERSION)
        self.folder = folder
        self.audio = AudioCorpus(folder / summary["audio"])
        self.vocabulary = Vocabulary(
            UnitKind(**summary["units"]),
            tuple(summary["languages"]),
            summary.get("layout", "plain"),
        )
        self.perturbed_copies: int = summary["perturbed_copies"]
        self._shards = Shards(folder)

    def units(self, utterance: int, copy: int = 0) -> Integers:
        """Copy 0 is the recording itself; training utterances have perturbed copies too."""
        return self._shards.get(f"units{copy}", utterance).astype(np.int64)

    def length(self, utterance: int) -> int:
        return self._shards.length("units0", utterance)

    def durations(self, utterance: int) -> Integers:
        return self._shards.get("durations", utterance).astype(np.int64)

    def centroids(self) -> Tensor:
        return load_tensors(self.folder / "centroids.safetensors")[0]["centroids"]

    def usage(self, language: str, copy: int = 0) -> Integers:
        """How often each unit occurs in the language's training speech."""
        counts = np.zeros(self.vocabulary.kind.count, np.int64)
        for utterance in self.audio.select("train", language):
            counts += np.bincount(self.units(utterance, copy), minlength=len(counts))
        return counts


def store_units(
    audio: AudioCorpus,
    quantiser: Quantiser,
    folder: Path,
    perturbed_copies: int,
    earlier: Vocabulary | None,
    seed: int,
) -> None:
    def extract(items: range) -> Iterator[dict[str, NDArray[Any]]]:
        usable = [item for item in items if audio.utterances[item].split != LEFT_OUT]

        def versions() -> Iterator[NDArray[np.float32]]:
            for item in usable:
                yield audio.waveform(item)
                yield from (audio.perturbed(item, seed, copy + 1) for copy in range(copies(item)))

        results = iter(quantiser.quantise(versions()))
        for item in items:
            if item not in usable:
                yield {}
                continue
            units, durations = next(results)
            every = [units, *(next(results)[0] for _ in range(copies(item)))]
            yield {f"units{copy}": each.astype(np.int16) for copy, each in enumerate(every)} | {
                "durations": durations.astype(np.int32)
            }

    def copies(item: int) -> int:
        return perturbed_copies if audio.utterances[item].split == "train" else 0

    content = Shards(folder).fill(len(audio.utterances), extract, "units")
    save_tensors(folder / "centroids.safetensors", {"centroids": quantiser.centroids.cpu()})
    earlier_languages = earlier.languages if earlier else ()
    added = sorted({each.language for each in audio.utterances} - set(earlier_languages))
    summary = {
        "format_version": FORMAT_VERSION,
        "audio": os.path.relpath(audio.folder, folder),
        "units": asdict(quantiser.kind),
        "languages": [*earlier_languages, *added],
        "layout": earlier.layout if earlier else "plain",
        "perturbed_copies": perturbed_copies,
        "digest": content,
    }
    write_json(folder / SUMMARY_FILE, summary)
