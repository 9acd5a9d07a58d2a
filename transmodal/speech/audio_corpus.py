"""Parallel speech, decoded once: each recording checked, trimmed and stored at 16 kHz."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError
from transmodal.files import digest, digest_values, write_json
from transmodal.manifest import read_manifest, write_manifest
from transmodal.media import SAMPLE_RATE, Waveform, from_pcm, stream_audio, to_pcm
from transmodal.pauses import trim
from transmodal.runtime import in_threads
from transmodal.shards import Shards
from transmodal.speech.pairs import Pair, Side
from transmodal.splits import SPLITS
from transmodal.units.perturb import perturb

logger = logging.getLogger(__name__)

SUMMARY_FILE = "summary.json"
LEFT_OUT = "left out"


@dataclass(frozen=True)
class Utterance:
    language: str
    speaker: str
    split: str  # The first of train, valid and test that uses it, or LEFT_OUT.
    text: str


@dataclass(frozen=True)
class Link:
    """A pair in one direction, as the places of its two sides in the list of utterances."""

    id: str
    split: str
    source: int
    target: int


class AudioCorpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._shards = Shards(folder)

    @cached_property
    def utterances(self) -> list[Utterance]:
        return list(read_manifest(self.folder / "utterances.jsonl", Utterance))

    def select(self, split: str, language: str | None = None) -> list[int]:
        return [
            index
            for index, utterance in enumerate(self.utterances)
            if utterance.split == split and language in (None, utterance.language)
        ]

    def by_speaker(self, split: str, language: str | None = None) -> dict[object, list[int]]:
        """An utterance whose speaker has no name stands alone."""
        groups: dict[object, list[int]] = {}
        for index in self.select(split, language):
            utterance = self.utterances[index]
            groups.setdefault((utterance.language, utterance.speaker or index), []).append(index)
        return groups

    def directions(self, split: str) -> dict[tuple[str, str], list[Link]]:
        """Every pair of the split both ways round, by source and target language."""
        found: dict[tuple[str, str], dict[tuple[int, int], Link]] = {}
        for link in read_manifest(self.folder / "links.jsonl", Link):
            if link.split == split:
                for ends in ((link.source, link.target), (link.target, link.source)):
                    source, target = (self.utterances[end].language for end in ends)
                    found.setdefault((source, target), {}).setdefault(
                        ends, Link(link.id, split, *ends)
                    )
        return {direction: list(links.values()) for direction, links in found.items()}

    def waveform(self, utterance: int) -> Waveform:
        return from_pcm(self._shards.get("pcm", utterance))

    def perturbed(self, utterance: int, seed: int, copy: int) -> Waveform:
        samples = self.waveform(utterance)
        rng = np.random.default_rng([seed, utterance, copy])
        # The padding gives noise something to fill, and shifts the speech against the frames.
        changed = trim(perturb(np.pad(samples, int(rng.integers(1600, 3200))), rng))
        return samples if changed is None else changed

    def shuffled_speech(self, seed: int) -> Iterator[Waveform]:
        """The training recordings in random order, so that any first part is a fair sample."""
        order = np.random.default_rng(seed).permutation(self.select("train")).tolist()
        return map(self.waveform, order)

    def seconds(self, utterance: int) -> float:
        return self._shards.length("pcm", utterance) / SAMPLE_RATE


def store_audio(
    pairs: Iterable[Pair], root: Path, folder: Path, max_seconds: float, bad_share: float, jobs: int
) -> None:
    """Fill `folder` for `AudioCorpus`, reading relative paths below `root`.

    Up to `bad_share` of the recordings may be unusable; their pairs are left out.
    """
    places: dict[tuple[str, str], int] = {}
    utterances: list[Utterance] = []
    paths, links = [], []

    def place(side: Side, split: str) -> int:
        key = side.language, side.audio
        if key not in places:
            places[key] = len(utterances)
            utterances.append(Utterance(side.language, side.speaker, split, side.text))
            paths.append(root / side.audio)
        return places[key]

    for pair in sorted(pairs, key=lambda pair: SPLITS.index(pair.split)):
        links.append(
            Link(
                pair.id, pair.split, place(pair.source, pair.split), place(pair.target, pair.split)
            )
        )

    def decode(item: int) -> dict[str, NDArray[np.int16]]:
        try:
            return {"pcm": to_pcm(read_utterance(paths[item], max_seconds))}
        except InputError as error:
            if not bad_share:
                raise
            logger.warning("left out: %s", error)
            return {"pcm": np.zeros(0, np.int16)}

    shards = Shards(folder)
    content = shards.fill(len(paths), lambda items: in_threads(decode, items, jobs), "decoding")
    bad = {item for item in range(len(paths)) if not shards.length("pcm", item)}
    if len(bad) > bad_share * len(paths):
        raise InputError(
            f"{len(bad)} of {len(paths)} recordings are unusable, such as {paths[min(bad)]}; "
            "mend them, or raise max_bad_recordings"
        )
    for item in bad:
        utterances[item] = replace(utterances[item], split=LEFT_OUT)
    write_manifest(folder / "utterances.jsonl", utterances)
    whole = (link for link in links if bad.isdisjoint((link.source, link.target)))
    write_manifest(folder / "links.jsonl", whole)
    # Later stages watch this file. Texts are left out: correcting one retrains nothing.
    roles = [(each.language, each.speaker, each.split) for each in utterances]
    write_json(
        folder / SUMMARY_FILE,
        {"digest": digest_values(content, roles, digest(folder / "links.jsonl"))},
    )


def read_utterance(path: Path, max_seconds: float) -> Waveform:
    """The trimmed speech of a file that should hold one utterance."""
    blocks, samples = [], 0
    for block in stream_audio(path):
        blocks.append(block)
        samples += len(block)
        if samples > max_seconds * SAMPLE_RATE:
            raise InputError(
                f"{path}: is longer than {max_seconds:g} s; cut it, or raise max_seconds"
            )
    speech = trim(np.concatenate(blocks))
    if speech is None:
        raise InputError(f"{path}: is silent: no speech was found")
    return speech
