"""The chain's four components, as `transmodal.load` returns them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from transmodal.bundle import CONFIG_FILE, Bundle, fill, load_tensors
from transmodal.chain.network import ChainNetwork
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
        self.about = about = validate(
            Description, bundle.config.get("chain"), str(bundle.folder / CONFIG_FILE)
        )
        self.beam = about.beam if beam is None else beam
        if not 1 <= self.beam <= 100:
            raise InputError("--beam must be from 1 to 100")
        self.network = ChainNetwork(
            about.shape, Tokens(about.characters), Tokens(about.words), about.resnet
        )
        fill(
            self.network,
            load_tensors(bundle.folder / WEIGHTS_FILE)[0],
            bundle.folder / WEIGHTS_FILE,
        )
        self.network.eval().requires_grad_(False).to(pick_device(device))

    def written(self, component: str, inputs: Iterable[Tensor]) -> list[str]:
        batches = in_groups(inputs, lambda _: 1, _BATCH)
        return [
            text
            for batch in batches
            for text in self.network.part(component).give(batch, self.beam)[0]
        ]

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
        frames = self.heard(audio)
        return self.written("asr", [frames])[0] if frames.max() > frames.min() else ""

    def caption(self, picture: Picture) -> str:
        return self.written("captioner", [self.seen(picture)])[0]

    def _text(self, text: str) -> str:
        if not 0 < len(cleaned := normalise(text, self.about.language)) <= MOST_CHARACTERS:
            raise InputError(
                f"the text must have 1 to {MOST_CHARACTERS} characters that are spoken"
            )
        return cleaned

    def say(self, text: str) -> Waveform:
        """16 kHz speech."""
        text, speaker = self._text(text), self.network.part("tts")
        if UNKNOWN in (ids := speaker.tokens.ids(text)):
            raise InputError(f"the model has never seen the character '{text[ids.index(UNKNOWN)]}'")
        with torch.random.fork_rng([]):  # Tacotron keeps its dropout on.
            torch.manual_seed(0)
            return waveform(speaker.give([text])[0][0].cpu())

    def image_vectors(self, images: Iterable[Tensor]) -> Tensor:
        batches = in_groups(images, lambda _: 1, _BATCH)
        return torch.cat(list(map(self.network.part("retriever").image_vectors, batches)))

    def retrieve(self, text: str, pictures: Sequence[Picture]) -> list[tuple[Picture, float]]:
        """The pictures with their similarities to the text, best first."""
        text, retriever = self._text(text), self.network.part("retriever")
        if set(retriever.tokens.ids(text.split())) == {UNKNOWN}:
            raise InputError(f"the model knows no word of '{text[:60]}'")
        vectors = self.image_vectors(map(self.seen, progress(pictures, "looking")))
        scores = (vectors @ retriever.text_vectors([text])[0]).tolist()
        return sorted(zip(pictures, scores, strict=True), key=lambda each: -each[1])
