"""The speaker vector of each utterance of an `AudioCorpus`, and the encoder that made them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from transmodal.files import atomic_folder, read_versioned, write_json
from transmodal.runtime import pick_device
from transmodal.shards import Shards
from transmodal.speakers.base import SpeakerEncoder
from transmodal.speech.audio_corpus import LEFT_OUT, SUMMARY_FILE, AudioCorpus

FORMAT_VERSION = 1


class VoiceCorpus:
    def __init__(self, folder: Path) -> None:
        summary = read_versioned(folder / SUMMARY_FILE, FORMAT_VERSION)
        self.encoder_kind: str = summary["encoder"]
        self.encoder_folder = folder / "encoder"
        self.width: int = summary["width"]
        self._shards = Shards(folder)

    def voice(self, utterance: int) -> Tensor:
        return torch.from_numpy(self._shards.get("voice", utterance))


def store_voices(audio: AudioCorpus, kind: str, encoder: SpeakerEncoder, folder: Path) -> None:
    def embed(items: range) -> Iterator[dict[str, NDArray[Any]]]:
        for item in items:
            usable = audio.utterances[item].split != LEFT_OUT
            yield {"voice": encoder.embed(audio.waveform(item)).numpy()} if usable else {}

    if not (folder / "encoder").exists():
        with atomic_folder(folder / "encoder") as partial:
            encoder.save(partial)
    encoder.to(pick_device())
    content = Shards(folder).fill(len(audio.utterances), embed, "voices")
    summary = {"encoder": kind, "width": encoder.width, "digest": content}
    write_json(folder / SUMMARY_FILE, {"format_version": FORMAT_VERSION, **summary})
