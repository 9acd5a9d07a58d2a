"""Others' checkpoints as a bundle. Nothing that they pickled is run."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from transmodal.errors import InputError
from transmodal.pickles import read_centroids
from transmodal.speakers.base import NoSpeaker, SpeakerEncoder
from transmodal.speakers.lstm import LstmEncoder
from transmodal.speech.importing.translator import ForeignTranslator
from transmodal.speech.importing.vocoder import ForeignVocoder
from transmodal.speech.pairs import language_code
from transmodal.speech.parts import Description, save_parts
from transmodal.speech.vocabulary import Vocabulary
from transmodal.units.fairseq_hubert import convert_hubert
from transmodal.units.quantiser import Features, Quantiser, save_codebook
from transmodal.units.sequences import UnitKind
from transmodal.units.settings import FeatureSettings

_OPTIONS_OF = {
    "translator": ("dictionary", "languages"),
    "vocoder": ("vocoder_config", "vocoder_language", "speaker_encoder", "speaker_id"),
}


@dataclass(frozen=True)
class Import:
    """The fields are the options of `transmodal import`."""

    hubert: Path
    layer: int
    kmeans: Path
    translator: Path | None = None
    dictionary: Path | None = None
    languages: Sequence[str] | None = None
    vocoder: Path | None = None
    vocoder_config: Path | None = None
    vocoder_language: str | None = None
    speaker_encoder: Path | None = None
    speaker_id: int | None = None
    collapse: bool | None = None

    def write(self, folder: Path) -> Path:
        if folder.exists():
            raise InputError(f"{folder}: already exists")
        for part, names in _OPTIONS_OF.items():
            for name in names:
                if getattr(self, name) is not None and getattr(self, part) is None:
                    raise InputError(f"--{name.replace('_', '-')} needs --{part}")
        translator = vocoder = None
        if self.translator:
            translator = ForeignTranslator(self.translator, self.dictionary, self.languages)
        if self.vocoder:
            vocoder = ForeignVocoder(
                self.vocoder, self.vocoder_config, self.vocoder_language, self.speaker_id
            )
        encoder = LstmEncoder(str(self.speaker_encoder)) if self.speaker_encoder else NoSpeaker()
        collapse = self.collapse
        if collapse is None:  # What the translator was trained on decides; else the vocoder does.
            by_vocoder = vocoder.predicts_durations if vocoder else True
            collapse = translator.layout == "utut" if translator else by_vocoder
        with tempfile.TemporaryDirectory() as scratch:
            codebook = Path(scratch, "codebook")
            kind = self._write_codebook(collapse, Path(scratch, "hubert"), codebook)
            description, parts = self._describe(kind, translator, vocoder, encoder)
            save_parts(folder, description, codebook, encoder, parts)
        return folder

    def _write_codebook(self, collapse: bool, scratch: Path, folder: Path) -> UnitKind:
        centroids = torch.from_numpy(read_centroids(self.kmeans))
        config = convert_hubert(self.hubert, scratch)
        if not 1 <= self.layer <= config.num_hidden_layers:
            raise InputError(f"{self.hubert}: has layers 1 to {config.num_hidden_layers}")
        if centroids.shape[1] != config.hidden_size:
            raise InputError(
                f"{self.kmeans}: clusters {centroids.shape[1]} features, "
                f"but {self.hubert} gives {config.hidden_size}"
            )
        settings = FeatureSettings("hubert", self.layer, 0, collapse)
        features = Features(settings, str(scratch), torch.device("cpu"))
        save_codebook(features, {"centroids": centroids}, folder)
        return Quantiser(folder, "cpu").kind

    def _describe(
        self,
        kind: UnitKind,
        translator: ForeignTranslator | None,
        vocoder: ForeignVocoder | None,
        encoder: SpeakerEncoder,
    ) -> tuple[Description, dict[str, dict[str, Tensor]]]:
        description, parts = Description.of_units(kind), {}
        if translator:
            vocabulary = Vocabulary(kind, translator.languages, translator.layout)
            network = translator.converted(vocabulary)
            parts["translator"] = network.state_dict()
            description = replace(description, vocabulary=vocabulary, translator=network.shape)
        if vocoder:
            parts["vocoder"] = vocoder.converted(kind, encoder.width).state_dict()
            description = replace(
                description,
                vocoder_kind="hifigan",
                vocoder=asdict(vocoder.shape),
                speaker_encoder="lstm" if self.speaker_encoder else "none",
                spoken_language=vocoder.language and language_code(vocoder.language),
            )
        return description, parts
