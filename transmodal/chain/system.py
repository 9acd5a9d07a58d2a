"""The chain's four components, as `transmodal.load` returns them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from transmodal.bundle import CONFIG_FILE, Bundle, fill, load_tensors
from transmodal.chain.network import new_component
from transmodal.chain.settings import ChainShape
from transmodal.chain.sound import mel_frames, waveform
from transmodal.config import validate
from transmodal.errors import InputError
from transmodal.media import SAMPLE_RATE, Waveform, stream_audio
from transmodal.pictures import Pixels, read_picture
from transmodal.runtime import in_groups, pick_device, progress
from transmodal.scoring.normalise import normalise
from transmodal.tokens import UNKNOWN, Tokens

WEIGHTS_FILE = "chain.safetensors"
MOST_SECONDS, MOST_CHARACTERS = 60, 600
_BATCH = 64

Picture = str | os.PathLike[str] | Pixels


@dataclass
class Description:
    shape: ChainShape
    language: str
    image_size: int
    beam: int
    characters: list[str]
    words: list[str]
    resnet: dict[str, Any]


class Chain:
    def __init__(self, bundle: Bundle, device: str | None = None, beam: int | None = None) -> None:
        self.about = validate(
            Description, bundle.config.get("chain"), str(bundle.folder / CONFIG_FILE)
        )
        self.beam = self.about.beam if beam is None else beam
        if not 1 <= self.beam <= 100:
            raise InputError("--beam must be from 1 to 100")
        self._file, self._device = bundle.folder / WEIGHTS_FILE, pick_device(device)
        self._weights = load_tensors(self._file)[0]
        self._parts: dict[str, torch.nn.Module] = {}

    def part(self, name: str) -> Any:
        """Built at its first use, as three of the four take seconds to import."""
        if name not in self._parts:
            about = self.about
            tokens = Tokens(about.characters), Tokens(about.words)
            part = new_component(name, about.shape, *tokens, about.resnet)
            own = {key: each for key, each in self._weights.items() if key.startswith(name)}
            fill(torch.nn.ModuleDict({name: part}), own, self._file)
            self._parts[name] = part.eval().requires_grad_(False).to(self._device)
        return self._parts[name]

    def written(self, component: str, inputs: Iterable[Tensor]) -> Iterator[str]:
        """What `asr` writes for `heard` frames, or `captioner` for `seen` pixels."""
        for batch in in_groups(inputs, lambda _: 1, _BATCH):
            texts = self.part(component).give(batch, self.beam)[0]
            for each, text in zip(batch, texts, strict=True):
                yield "" if component == "asr" and each.max() == each.min() else text

    def heard(self, audio: str | os.PathLike[str] | Waveform) -> Tensor:
        if not isinstance(audio, np.ndarray):
            blocks = in_groups(stream_audio(Path(audio)), len, MOST_SECONDS * SAMPLE_RATE + 1)
            if len(samples := np.concatenate(next(blocks))) > MOST_SECONDS * SAMPLE_RATE:
                raise InputError(f"{audio}: is over {MOST_SECONDS} s; cut it into sentences")
            audio = samples
        return mel_frames(audio, self.about.shape.bands)

    def seen(self, picture: Picture) -> Tensor:
        return torch.tensor(read_picture(picture, self.about.image_size))

    def transcribe(self, audio: str | os.PathLike[str] | Waveform) -> str:
        return self.transcribe_all([audio])[0]

    def transcribe_all(self, recordings: Iterable[str | os.PathLike[str] | Waveform]) -> list[str]:
        return list(self.written("asr", map(self.heard, recordings)))

    def caption(self, picture: Picture) -> str:
        return self.caption_all([picture])[0]

    def caption_all(self, pictures: Iterable[Picture]) -> list[str]:
        return list(self.written("captioner", map(self.seen, pictures)))

    def _text(self, text: str) -> str:
        if not 0 < len(cleaned := normalise(text, self.about.language)) <= MOST_CHARACTERS:
            raise InputError(
                f"the text must have 1 to {MOST_CHARACTERS} characters that are spoken"
            )
        return cleaned

    def say(self, text: str) -> Waveform:
        """16 kHz speech."""
        text, speaker = self._text(text), self.part("tts")
        if UNKNOWN in (ids := speaker.tokens.ids(text)):
            raise InputError(f"the model has never seen the character '{text[ids.index(UNKNOWN)]}'")
        with torch.random.fork_rng([]):  # Tacotron keeps its dropout on.
            torch.manual_seed(0)
            return waveform(speaker.give([text])[0][0].cpu())

    def image_vectors(self, images: Iterable[Tensor]) -> Tensor:
        batches = in_groups(images, lambda _: 1, _BATCH)
        return torch.cat(list(map(self.part("retriever").image_vectors, batches)))

    def retrieve(self, text: str, pictures: Sequence[Picture]) -> list[tuple[Picture, float]]:
        """The pictures with their similarities to the text, best first."""
        text, retriever = self._text(text), self.part("retriever")
        if set(retriever.tokens.ids(text.split())) == {UNKNOWN}:
            raise InputError(f"the model knows no word of '{text[:60]}'")
        vectors = self.image_vectors(map(self.seen, progress(pictures, "looking")))
        scores = (vectors @ retriever.text_vectors([text])[0]).tolist()
        return sorted(zip(pictures, scores, strict=True), key=lambda each: -each[1])
