"""Any Hugging Face speaker verification model, such as microsoft/wavlm-base-plus-sv."""

from pathlib import Path

from torch import Tensor
from torch.nn import functional

from transmodal import hub
from transmodal.media import SAMPLE_RATE
from transmodal.speakers.base import SpeakerEncoder


class XVector(SpeakerEncoder):
    def __init__(self, model: str) -> None:
        from transformers import AutoFeatureExtractor, AutoModelForAudioXVector

        super().__init__()
        self.network = hub.pretrained(AutoModelForAudioXVector, model)
        self._extractor = hub.pretrained(AutoFeatureExtractor, model)
        self.width = self.network.config.xvector_output_dim

    def forward(self, samples: Tensor) -> Tensor:
        samples = functional.pad(samples, (0, max(0, SAMPLE_RATE // 2 - len(samples))))
        if self._extractor.do_normalize:
            samples = functional.layer_norm(samples, samples.shape, eps=1e-7)
        direction = functional.normalize(self.network(samples[None]).embeddings[0], dim=0)
        vector: Tensor = direction * self.width**0.5
        return vector

    def save(self, folder: Path) -> None:
        hub.save_pretrained(folder, self.network, self._extractor)
