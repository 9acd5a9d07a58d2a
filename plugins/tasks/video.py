"""The tasks of graph to video: `frame_coding`, `sgclip`, `layout_planning`, `video_diffusion`."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import FairseqTask, register_task
from omegaconf import II, MISSING
from torch import Tensor

from transmodal.bundle import load_tensors
from transmodal.video.lessons import Lessons
from transmodal.video.store import Store

from ..datasets import Collated

_MOST_VALIDATED = 256


@dataclass
class VideoConfig(FairseqDataclass):
    data: str = field(default=MISSING, metadata={"help": "the experiment's folder"})
    shuffle_seed: int = II("common.seed")


class VideoTask(FairseqTask):
    source_dictionary = target_dictionary = None
    lesson: Any  # The method of `Lessons` that makes its batches.
    continues = True

    @cached_property
    def store(self) -> Store:
        return Store(Path(self.cfg.data, "latents"))

    def load_dataset(self, split: str, **_: Any) -> None:
        lessons = Lessons(self.store, split, self.continues)
        self._add(split, len(lessons), partial(type(self).lesson, lessons))

    def _add(self, split: str, count: int, collate: Any) -> None:
        stride = 1 if split == "train" else 1 + count // _MOST_VALIDATED
        self.datasets[split] = Collated(
            [1] * (count // stride),
            lambda items, rng: collate([stride * each for each in items], rng),
            int(self.cfg.shuffle_seed) if split == "train" else None,
        )


@register_task("frame_coding", dataclass=VideoConfig)
class FrameCodingTask(VideoTask):
    def load_dataset(self, split: str, **_: Any) -> None:
        frames = load_tensors(Path(self.cfg.data, "frames.safetensors"), split)[0][split]

        def collate(items: list[int], rng: np.random.Generator) -> dict[str, Tensor]:
            return {"frames": frames[items]}

        self._add(split, len(frames), collate)


@register_task("sgclip", dataclass=VideoConfig)
class SgClipTask(VideoTask):
    lesson, continues = Lessons.for_sgclip, False


@register_task("layout_planning", dataclass=VideoConfig)
class LayoutPlanningTask(VideoTask):
    lesson = Lessons.for_planner


@register_task("video_diffusion", dataclass=VideoConfig)
class VideoDiffusionTask(VideoTask):
    lesson = Lessons.for_denoiser
