"""`--task unit_normalisation`: the target speech's units and their features, for DiffNorm."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from fairseq.tasks import register_task

from transmodal.speech.diffnorm.features import UnitFeatures
from transmodal.speech.diffnorm.networks import Normaliser, UnitVae

from ..datasets import ShuffledBySize, padded
from .unit_task import UnitTask, UnitTaskConfig

_SENTENCES_FOR_SCALE = 200


@dataclass
class UnitNormalisationConfig(UnitTaskConfig):
    features: str = field(default="", metadata={"help": "the features/ folder of an experiment"})
    target_lang: str = field(default="", metadata={"help": "use only speech in this language"})


class FeatureSentences(ShuffledBySize):
    def __init__(self, features: UnitFeatures, split: str, seed: int | None) -> None:
        self._features, self._utterances = features, features.utterances(split)
        sizes = [features.corpus.length(each) for each in self._utterances]
        super().__init__(sizes, [0] * len(sizes), seed)

    def __getitem__(self, index: int) -> dict[str, Any]:
        utterance = self._utterances[index]
        units = self._features.corpus.units(utterance)
        return {"id": int(index), "features": self._features.get(utterance), "units": units}

    def collater(self, samples: list[dict[str, Any]]) -> dict[str, Any]:
        if not samples:
            return {}
        return {
            "id": torch.tensor([each["id"] for each in samples]),
            "ntokens": sum(len(each["units"]) for each in samples),
            "net_input": {
                name: padded([each[name] for each in samples]) for name in ("features", "units")
            },
        }


@register_task("unit_normalisation", dataclass=UnitNormalisationConfig)
class UnitNormalisationTask(UnitTask):
    source_dictionary = target_dictionary = None

    def __init__(self, cfg: UnitNormalisationConfig) -> None:
        super().__init__(cfg)
        self.features = UnitFeatures(self.corpus, Path(cfg.features), cfg.target_lang)

    def load_dataset(self, split: str, **_: Any) -> None:
        self.datasets[split] = FeatureSentences(self.features, split, self.seed_for(split))

    def initialise(self, network: UnitVae | Normaliser) -> None:
        if isinstance(network, UnitVae):
            network.start_from_codebook(self.corpus.centroids())
        else:
            every = self.features.utterances("train")
            sample = every[:: 1 + len(every) // _SENTENCES_FOR_SCALE]
            network.fit_scale(padded([self.features.get(each) for each in sample]))
