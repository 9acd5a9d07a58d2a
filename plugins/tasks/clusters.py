"""`--task av_pretraining`: predict a teacher's clusters. `--task cluster_translation`: to text."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from fairseq.tasks import register_task
from torch import Tensor

from transmodal.config import field_values
from transmodal.lips.clips import read_clips
from transmodal.lips.clusters.avhubert import filterbanks
from transmodal.lips.clusters.corpus import ClusterCorpus
from transmodal.lips.clusters.scenes import FRAME_SAMPLES, Scenes
from transmodal.lips.lessons import distorted
from transmodal.lips.settings import CROP, Distortion
from transmodal.units.sequences import collapse

from ..datasets import Collated, padded
from .lip_reading import ExperimentConfig, ExperimentTask, padded_ids

# What a batch is given: (mouths, sound). Lips are harder to learn, so they are in most.
_SENSES, _SENSE_SHARES = ((True, True), (True, False), (False, True)), (0.4, 0.35, 0.25)
_NOISY_SHARE, _SNR_RANGE = 0.6, (-5, 15)
_MASKED_SOUND_FRAMES = 5


@dataclass
class AvPretrainingConfig(ExperimentConfig, Distortion):
    window: int = field(default=500, metadata={"help": "the most frames taken from a clip"})


@register_task("av_pretraining", dataclass=AvPretrainingConfig)
class AvPretrainingTask(ExperimentTask):
    crop = CROP  # The model says how much of it is needed.

    def __init__(self, cfg: AvPretrainingConfig) -> None:
        super().__init__(cfg)
        self.corpus = ClusterCorpus(self.folder / "labels", read_clips(self.folder / "data"))
        self._scenes = Scenes(self.folder, self.corpus.clips, sees=True, hears=True)

    def load_dataset(self, split: str, **_: Any) -> None:
        items, seed = self.corpus.select(split), self.seed_for(split)
        sizes = [min(self.corpus.length(item), self.cfg.window) for item in items]
        distortion = Distortion(0) if seed is None else field_values(Distortion, self.cfg)

        def collate(batch: list[int], rng: np.random.Generator) -> dict[str, Tensor]:
            sees, hears = _SENSES[rng.choice(len(_SENSES), p=_SENSE_SHARES)]
            rows: dict[str, list[Any]] = {"labels": [], "mouths": [], "sound": []}
            for item, size in ((items[each], sizes[each]) for each in batch):
                scene, start = (
                    self._scenes.get(item),
                    rng.integers(self.corpus.length(item) - size + 1),
                )
                rows["labels"].append(self.corpus.frames(item)[start : start + size])
                if sees and scene.mouths is not None:
                    window = scene.mouths[start : start + size]
                    rows["mouths"].append(distorted(window, self.crop, distortion, rng))
                if hears and scene.sound is not None:
                    sound = scene.sound[start * FRAME_SAMPLES : (start + size) * FRAME_SAMPLES]
                    rows["sound"].append(self._heard(sound, rng))
            inputs = {name: padded(each) for name, each in rows.items() if each}
            return inputs | {"lengths": torch.tensor([sizes[each] for each in batch])}

        self.datasets[split] = Collated(sizes, collate, seed)

    def _heard(self, sound: Any, rng: np.random.Generator) -> Tensor:
        if rng.random() < _NOISY_SHARE:
            sound = self._scenes.noisy(sound, rng.uniform(*_SNR_RANGE), rng)
        features = filterbanks(sound)
        for start in rng.integers(len(features), size=len(features) // 25):
            features[start : start + rng.integers(_MASKED_SOUND_FRAMES + 1)] = 0
        return features


@dataclass
class ClusterTranslationConfig(ExperimentConfig):
    substitution: float = field(default=0.0, metadata={"help": "share of IDs replaced at random"})


@register_task("cluster_translation", dataclass=ClusterTranslationConfig)
class ClusterTranslationTask(ExperimentTask):
    def __init__(self, cfg: ClusterTranslationConfig) -> None:
        super().__init__(cfg)
        self.corpus = ClusterCorpus(self.folder / "clusters", read_clips(self.folder / "data"))

    def load_dataset(self, split: str, **_: Any) -> None:
        corpus, seed = self.corpus, self.seed_for(split)
        examples = [(item, each) for item in corpus.select(split) for each in corpus.conditions]
        substitution = 0 if seed is None else self.cfg.substitution

        def collate(batch: list[int], rng: np.random.Generator) -> dict[str, Tensor]:
            sequences = [collapse(corpus.frames(*examples[each]))[0] for each in batch]
            clusters = padded(sequences).numpy()
            swapped = rng.random(clusters.shape) < substitution
            clusters[swapped] = rng.integers(corpus.count, size=swapped.sum())
            texts = (corpus.clips[examples[each][0]].text for each in batch)
            return {
                "clusters": torch.from_numpy(clusters),
                "lengths": torch.tensor([len(each) for each in sequences]),
                "tokens": padded_ids([corpus.tokens.ids(text) for text in texts]),
            }

        sizes = [len(collapse(corpus.frames(*each))[0]) for each in examples]
        self.datasets[split] = Collated(sizes, collate, seed)
