"""`--task speaker_identification`: who speaks in a short excerpt of each recording."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import FairseqTask, register_task
from omegaconf import II, MISSING

from transmodal.media import SAMPLE_RATE, resample
from transmodal.speech.audio_corpus import AudioCorpus

from ..datasets import ShuffledBySize

_EXCERPT = 3 * SAMPLE_RATE // 2
# Played at another rate, a voice is another speaker, which fills the gaps in a small corpus.
_RATES = (16000, 14400, 17600)


@dataclass
class SpeakerTaskConfig(FairseqDataclass):
    data: str = field(default=MISSING, metadata={"help": "the audio/ folder of an experiment"})
    shuffle_seed: int = II("common.seed")


class Excerpts(ShuffledBySize):
    def __init__(self, audio: AudioCorpus, labels: dict[int, int], seed: int | None) -> None:
        self._audio, self._labels = audio, labels
        self._utterances = [each for each in labels for _ in range(1 if seed is None else 4)]
        super().__init__([1] * len(self._utterances), [0] * len(self._utterances), seed)

    def __getitem__(self, index: int) -> tuple[int, Any, int]:
        utterance = self._utterances[index]
        rng = np.random.default_rng([index, *([] if self._seed is None else [self.epoch])])
        rate = int(rng.integers(len(_RATES)))
        samples = self._audio.waveform(utterance)
        start = rng.integers(1 + max(0, len(samples) - _EXCERPT))
        played = resample(samples[start : start + 2 * _EXCERPT], _RATES[rate])
        return int(index), np.resize(played, _EXCERPT), self._labels[utterance] * len(_RATES) + rate

    def collater(self, samples: list[tuple[int, Any, int]]) -> dict[str, Any]:
        if not samples:
            return {}
        # Batch normalisation cannot train on one example.
        columns = zip(*samples * (2 if len(samples) == 1 else 1), strict=True)
        ids, waveforms, speakers = (torch.tensor(np.array(each)) for each in columns)
        inputs = {"waveforms": waveforms, "speakers": speakers}
        return {"id": ids, "ntokens": len(ids), "net_input": inputs}


@register_task("speaker_identification", dataclass=SpeakerTaskConfig)
class SpeakerIdentificationTask(FairseqTask):
    source_dictionary = target_dictionary = None

    def __init__(self, cfg: SpeakerTaskConfig) -> None:
        super().__init__(cfg)
        self._audio = AudioCorpus(Path(cfg.data))
        self._labels = {name: label for label, name in enumerate(self._audio.by_speaker("train"))}
        self.classes = len(self._labels) * len(_RATES)

    def load_dataset(self, split: str, **_: Any) -> None:
        def known(part: str) -> dict[int, int]:
            groups = self._audio.by_speaker(part)
            named = groups.keys() & self._labels.keys()
            return dict(sorted((each, self._labels[n]) for n in named for each in groups[n]))

        # Validation may have none of the training speakers; fairseq still needs some to look at.
        labels = known(split) or dict(list(known("train").items())[:100])
        seed = int(self.cfg.shuffle_seed) if split == "train" else None
        self.datasets[split] = Excerpts(self._audio, labels, seed)
