"""A corpus of captioned images, divided into partitions that keep only what each may know."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from transmodal.chain.settings import PARTITIONS
from transmodal.chain.sound import mel_frames
from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import digest_values, read_versioned, write_json
from transmodal.pictures import Pixels
from transmodal.runtime import in_threads
from transmodal.scoring.normalise import normalise
from transmodal.shards import Shards
from transmodal.tokens import Tokens
from transmodal.voices import Voice

FORMAT_VERSION = 1
SUMMARY_FILE = "summary.json"


@dataclass(frozen=True)
class Captioned:
    id: str
    captions: Sequence[str]
    picture: Callable[[int], Pixels]  # Given the size.


@dataclass
class Shares(Settings):
    """Of the images; a corpus of another size is divided in these proportions."""

    paired: int
    unpaired: int
    speech_only: int
    image_only: int
    text_only: int
    valid: int
    test: int

    def check(self) -> None:
        self.require_positive("paired", "valid", "test")


@dataclass
class Media(Settings):
    language: str
    voices: list[str]
    pace_spread: float
    captions: int  # The most that are trained on, of each image.
    image_size: int

    def check(self) -> None:
        self.require_positive("captions", "image_size")
        self.require_fraction("pace_spread")
        if not self.voices:
            raise ValueError("voices must list at least one")


Item = tuple[Captioned, str]


def divide(corpus: Sequence[Captioned], shares: Shares, media: Media) -> dict[str, list[Item]]:
    """Each image with one of its captions, by partition."""
    ordered, total = (
        sorted(corpus, key=lambda each: digest_values(each.id)),
        sum(vars(shares).values()),
    )
    counts = {
        name: share and max(1, share * len(corpus) // total) for name, share in vars(shares).items()
    }
    if sum(counts.values()) > len(corpus):
        raise InputError(f"{len(corpus)} images are too few for the partitions")
    items: dict[str, list[Item]] = {}
    for name, count in counts.items():
        own, ordered = ordered[:count], ordered[count:]
        most = 1 if name in ("valid", "test") else media.captions
        items[name] = [(each, caption) for each in own for caption in each.captions[:most]]
    items["all_paired"] = [
        each for name, own in items.items() if name not in ("valid", "test") for each in own
    ]
    unpaired = items.pop("unpaired")
    return items | {f"unpaired_{modality}": unpaired for modality in PARTITIONS["paired"]}


def store_partitions(
    folder: Path,
    items: dict[str, list[Item]],
    media: Media,
    bands: int,
    voices: Sequence[Voice],
    jobs: int,
) -> None:
    """A partition of one modality is ordered and named by its own content, so no pairing shows."""

    def speech(item: Item) -> Any:
        rng = np.random.default_rng(int(digest_values(item[1]), 16))
        voice = voices[int(rng.integers(len(voices)))]
        samples = voice.speak(item[1], 1 + media.pace_spread * rng.uniform(-1, 1))
        return mel_frames(samples, bands).half().numpy()

    def text(item: Item) -> Any:
        return np.frombuffer(normalise(item[1], media.language).encode(), np.uint8)

    makers = {
        "speech": speech,
        "text": text,
        "image": lambda item: np.ascontiguousarray(item[0].picture(media.image_size)),
    }
    counts, digests = {}, {}
    for name, own in items.items():
        modalities = PARTITIONS[name]
        if modalities == ("image",):
            own = list({item[0].id: item for item in own}.values())
            own.sort(key=lambda item: digest_values(makers["image"](item).tobytes().hex()))
        elif len(modalities) == 1:
            own = sorted(own, key=lambda item: digest_values(modalities, item[1]))

        def arrays(
            rows: range, own: list[Item] = own, modalities: Sequence[str] = modalities
        ) -> Iterator[dict[str, Any]]:
            return in_threads(
                lambda row: {each: makers[each](own[row]) for each in modalities}, rows, jobs
            )

        counts[name], digests[name] = len(own), Shards(folder / name).fill(len(own), arrays, name)
    # Of the text that the chain may read. The all-paired topline has to do with the same.
    texts = [
        text(each).tobytes().decode()
        for name in ("paired", "unpaired_text", "text_only")
        for each in items[name]
    ]
    summary = {
        "format_version": FORMAT_VERSION,
        "counts": counts,
        "digests": digests,
        "characters": Tokens.of_characters(texts).symbols,
        "words": sorted({word for each in texts for word in each.split()}),
        "references": {
            name: [
                [normalise(each, media.language) for each in item[0].captions]
                for item in items[name]
            ]
            for name in ("valid", "test")
        },
    }
    write_json(folder / SUMMARY_FILE, summary)


class Partitions:
    def __init__(self, folder: Path) -> None:
        self.summary = read_versioned(folder / SUMMARY_FILE, FORMAT_VERSION)
        self.counts: dict[str, int] = self.summary["counts"]
        self.characters, self.words = (
            Tokens(self.summary["characters"]),
            Tokens(self.summary["words"]),
        )
        self._shards = {name: Shards(folder / name) for name in PARTITIONS}

    def get(self, partition: str, modality: str, row: int) -> Any:
        array = self._shards[partition].get(modality, row)
        if modality == "text":
            return array.tobytes().decode()
        return torch.from_numpy(array).float() if modality == "speech" else torch.from_numpy(array)

    def example(self, partition: str, row: int) -> dict[str, Any]:
        return {each: self.get(partition, each, row) for each in PARTITIONS[partition]}
