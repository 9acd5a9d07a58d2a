"""What a translator trains on beside a unit corpus: source frames, pieces and a teacher's units."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from transmodal.files import read_json, write_json
from transmodal.shards import Shards
from transmodal.speech.audio_corpus import LEFT_OUT, Link
from transmodal.speech.network import UnitNetwork
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.sources import source_frames
from transmodal.speech.translators import translate_all
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.units.pieces import Pieces, learn_pieces
from transmodal.units.quantiser import Quantiser
from transmodal.units.splicing import Splicer

_SENTENCES_FOR_PIECES, _SENTENCES_FOR_SPLICING = 200_000, 20_000


class Lessons:
    """Each part is in `folder` only if the translator needs it."""

    def __init__(
        self, corpus: UnitCorpus, folder: Path | None, normalised: Path | None = None
    ) -> None:
        self._normalised = normalised and Shards(normalised)
        self.corpus, self._folder = corpus, folder or corpus.folder
        self._frames, self._taught = (Shards(self._folder / name) for name in ("frames", "taught"))
        stored = read_json(path) if (path := self._folder / "pieces.json").exists() else ()
        self.vocabulary = replace(corpus.vocabulary, pieces=tuple(map(tuple, stored)))

    def links(self, split: str, to: str = "") -> list[Link]:
        directions = self.corpus.audio.directions(split).items()
        return [link for (_, target), links in directions if to in ("", target) for link in links]

    def language(self, utterance: int) -> str:
        return self.corpus.audio.utterances[utterance].language

    def source(self, utterance: int, copy: int = 0) -> Tensor:
        if self._frames.folder.exists():
            return torch.from_numpy(self._frames.get(f"frames{copy}", utterance)).float()
        units = self.corpus.units(utterance, copy).tolist()
        return torch.tensor(self.vocabulary.tokens(units, self.language(utterance)))

    def target(self, utterance: int) -> list[int]:
        if self._normalised:
            return list(self._normalised.get("units", utterance).tolist())
        return list(self.corpus.units(utterance).tolist())

    def taught_units(self, place: int) -> list[int]:
        """The teacher's translation, by place among the training links and then the splices."""
        return list(self._taught.get("units", place).tolist())

    def spliced_source(self, place: int) -> Tensor:
        return torch.from_numpy(self._taught.get("source", place))

    def share_too_long(self, shape: TranslatorShape, to: str) -> float:
        """Of the training targets, those with more tokens than a CTC decoder has slots."""
        links = self.links("train", to)
        steps_a_state = (1 + shape.halves_source) * (1 + (shape.source == "filterbanks"))
        too_long = [
            len(self.vocabulary.tokens(self.target(link.target), self.language(link.target))) - 2
            > shape.slots * math.ceil(len(self.source(link.source)) / steps_a_state)
            for link in links[:: 1 + len(links) // 2000]
        ]
        return sum(too_long) / len(too_long)

    def store_pieces(self, count: int, earlier: Pieces | None) -> None:
        """An earlier model's pieces stay as they are."""
        pieces = earlier
        if pieces is None and count:
            every = self.corpus.audio.select("train")
            chosen = every[:: 1 + len(every) // _SENTENCES_FOR_PIECES]
            pieces = learn_pieces((self.corpus.units(each).tolist() for each in chosen), count)
        write_json(self._folder / "pieces.json", pieces or [])

    def store_frames(self, source: str, quantiser: Quantiser, seed: int) -> None:
        audio = self.corpus.audio

        def extract(items: range) -> Iterator[dict[str, NDArray[Any]]]:
            for item in items:
                split = audio.utterances[item].split
                copies = range(1, 1 + self.corpus.perturbed_copies) if split == "train" else ()
                versions = [audio.waveform(item), *(audio.perturbed(item, seed, n) for n in copies)]
                frames = [] if split == LEFT_OUT else source_frames(source, quantiser, versions)
                yield {
                    f"frames{n}": each.half().contiguous().numpy() for n, each in enumerate(frames)
                }

        self._frames.fill(len(audio.utterances), extract, source)

    def store_teaching(
        self, teacher: UnitNetwork, beam: int, only_to: str, splices: int, seed: int
    ) -> None:
        """Translate each training source, then `splices` rounds of new ones made from them.

        A teacher repeats the targets that it trained on, with all their variety. Only on new
        sources does it show a way of translating that a parallel decoder can copy.
        """
        links = self.links("train", only_to)

        @cache
        def splicer(language: str) -> Splicer:
            every = self.corpus.audio.select("train", language)
            copies = range(1 + self.corpus.perturbed_copies)
            chosen = every[:: 1 + len(every) * len(copies) // _SENTENCES_FOR_SPLICING]
            return Splicer(self.corpus.units(each, n).tolist() for each in chosen for n in copies)

        def source(item: int) -> Tensor:
            turn, place = divmod(item, len(links))
            utterance, language = links[place].source, self.language(links[place].source)
            if not turn:
                return self.source(utterance)
            units = self.corpus.units(utterance, turn % (1 + self.corpus.perturbed_copies))
            spliced = splicer(language).splice(units.tolist(), random.Random(f"{seed} {item}"))
            return torch.tensor(self.vocabulary.tokens(spliced, language))

        def translate(items: range) -> Iterator[dict[str, NDArray[Any]]]:
            found: dict[int, dict[str, NDArray[Any]]] = {}
            targets = {item: self.language(links[item % len(links)].target) for item in items}
            for to in set(targets.values()):
                sources = {item: source(item) for item in items if targets[item] == to}
                width = beam if items.start < len(links) else 1  # Splices are many.
                translations = translate_all(teacher, list(sources.values()), to, width)
                for item, units in zip(sources, translations, strict=True):
                    units = units or self.target(links[item % len(links)].target)
                    spliced = {"source": sources[item].numpy()} if item >= len(links) else {}
                    found[item] = {"units": np.array(units, np.int16), **spliced}
            return (found[item] for item in items)

        self._taught.fill(len(links) * (1 + splices), translate, "distilling")
