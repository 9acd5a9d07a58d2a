"""`--task unit_vocoder`: each utterance's units, durations and speaker vector to its waveform."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.tasks import register_task

from transmodal.pauses import FRAME, FRAME_RATE
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.speech.vocoder import Vocoder
from transmodal.speech.voice_corpus import VoiceCorpus

from ..datasets import ShuffledBySize, padded
from .unit_task import UnitTask, UnitTaskConfig


@dataclass
class UnitVocoderConfig(UnitTaskConfig):
    voices: str = field(default="", metadata={"help": "default: speakers/ beside the data"})


class SpokenUnits(ShuffledBySize):
    def __init__(
        self, corpus: UnitCorpus, voices: VoiceCorpus, split: str, seed: int | None
    ) -> None:
        self._corpus, self._voices, self._utterances = corpus, voices, corpus.audio.select(split)
        groups = corpus.audio.by_speaker(split).values()
        self._same_speaker = {utterance: group for group in groups for utterance in group}
        sizes = [round(corpus.audio.seconds(each) * FRAME_RATE) for each in self._utterances]
        super().__init__(sizes, [0] * len(sizes), seed)

    def __getitem__(self, index: int) -> dict[str, Any]:
        corpus, utterance = self._corpus, self._utterances[index]
        # The vector of another recording says who is speaking without giving away what is said.
        same_speaker = self._same_speaker[utterance]
        durations = corpus.durations(utterance)
        length = int(durations.sum()) * FRAME
        return {
            "id": int(index),
            "units": corpus.units(utterance),
            "durations": durations,
            "voices": self._voices.voice(same_speaker[(index + self.epoch) % len(same_speaker)]),
            "waveforms": np.pad(corpus.audio.waveform(utterance), (0, FRAME))[:length],
        }

    def collater(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        if not samples:
            return {}
        inputs = {
            name: padded([each[name] for each in samples]) for name in samples[0] if name != "id"
        }
        ids = torch.tensor([each["id"] for each in samples])
        return {"id": ids, "ntokens": int(inputs["durations"].sum()), "net_input": inputs}


@register_task("unit_vocoder", dataclass=UnitVocoderConfig)
class UnitVocoderTask(UnitTask):
    source_dictionary = target_dictionary = None

    def __init__(self, cfg: UnitVocoderConfig) -> None:
        super().__init__(cfg)
        self.voices = VoiceCorpus(Path(cfg.voices or Path(cfg.data).resolve().parent / "speakers"))

    def load_dataset(self, split: str, **_: Any) -> None:
        # Validation pairs may all reuse training recordings; fairseq still needs some to look at.
        part = split if self.corpus.audio.select(split) else "train"
        self.datasets[split] = SpokenUnits(self.corpus, self.voices, part, self.seed_for(split))

    def initialise(self, network: Vocoder) -> None:
        if self.cfg.init_bundle and self.earlier_parts().description.vocoder_kind:
            network.load_state_dict(self.earlier_parts().tensors("vocoder"))
        else:
            network.start_from_codebook(self.corpus.centroids())
