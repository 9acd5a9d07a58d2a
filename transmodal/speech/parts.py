"""What a speech translation bundle holds, and how each part is written and read."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from transmodal import registry
from transmodal.bundle import CONFIG_FILE, Bundle, fill, load_tensors, new_bundle, save_tensors
from transmodal.config import Settings, validate
from transmodal.errors import InputError
from transmodal.pauses import Cutter
from transmodal.speakers import load_speaker_encoder
from transmodal.speakers.base import SpeakerEncoder
from transmodal.speech.network import UnitNetwork
from transmodal.speech.settings import DecodingSettings, TranslatorShape
from transmodal.speech.translators import build_translator
from transmodal.speech.vocabulary import Vocabulary
from transmodal.speech.vocoder import Vocoder
from transmodal.units.quantiser import Quantiser
from transmodal.units.sequences import UnitKind

SYSTEM = "s2st"


@dataclass
class Description(Settings):
    """The bundle's config.json."""

    vocabulary: Vocabulary
    directions: list[tuple[str, str]]  # Those that were trained.
    translator: TranslatorShape | None  # None if it only resynthesises.
    vocoder_kind: str | None  # None if it only makes units.
    vocoder: dict[str, Any]
    cutter: Cutter
    beam: int
    speaker_encoder: str = "voiceprint"
    spoken_language: str | None = None  # Of an imported vocoder that knows only one.
    decoding: DecodingSettings = field(default_factory=DecodingSettings)

    @classmethod
    def of_units(cls, kind: UnitKind) -> Description:
        """For a codebook alone, whose speech is in an undetermined language."""
        return cls(Vocabulary(kind, ("und",)), [], None, None, {}, Cutter(1.0, 20.0), 5, "none")


class Parts:
    """Reads each part on request, and refuses one that was made for other units."""

    def __init__(self, bundle: Bundle) -> None:
        values = dict(bundle.config)
        del values["format_version"]
        if values.pop("system", None) != SYSTEM:
            raise InputError(f"{bundle.folder}: not a speech translation model")
        self.folder, self.codebook = bundle.folder, bundle.folder / "codebook"
        self.speaker = bundle.folder / "speaker"
        self.description = validate(Description, values, str(bundle.folder / CONFIG_FILE))
        self.kind = self.description.vocabulary.kind

    def quantiser(self, device: str | None = None, exact: bool = False) -> Quantiser:
        quantiser = Quantiser(self.codebook, device, exact)
        self.kind.require_same(quantiser.kind, self.codebook)
        return quantiser

    def translator_shape(self) -> TranslatorShape:
        if self.description.translator is None:
            raise InputError(f"{self.folder}: has no translator")
        return self.description.translator

    def translator(self) -> UnitNetwork:
        return self._filled(
            build_translator(self.translator_shape(), self.description.vocabulary), "translator"
        )

    def speaker_encoder(self) -> SpeakerEncoder:
        return load_speaker_encoder(f"{self.description.speaker_encoder}:{self.speaker}")

    def vocoder_kind(self) -> str:
        if self.description.vocoder_kind is None:
            raise InputError(f"{self.folder}: has no vocoder, so it cannot speak")
        return self.description.vocoder_kind

    def vocoder(self, voice_width: int, bfloat16: bool = False) -> Vocoder:
        name, shape = self.vocoder_kind(), self.description.vocoder
        vocoder = build_vocoder(name, shape, self.kind, voice_width)
        return self._filled(vocoder, "vocoder").for_inference(bfloat16)

    def tensors(self, part: str) -> dict[str, Tensor]:
        path = self.folder / f"{part}.safetensors"
        tensors, metadata = load_tensors(path)
        if "units" not in metadata:
            raise InputError(f"{path}: does not say which codebook it was made for")
        self.kind.require_same(UnitKind.from_json(metadata["units"]), path)
        return tensors

    def _filled[M: nn.Module](self, module: M, part: str) -> M:
        fill(module, self.tensors(part), self.folder / f"{part}.safetensors")
        return module.eval()


def build_vocoder(name: str, shape: Mapping[str, Any], kind: UnitKind, voice_width: int) -> Vocoder:
    vocoder_class = registry.get("vocoders", name)
    sizes = validate(vocoder_class.Shape, shape, "vocoder")
    vocoder: Vocoder = vocoder_class(sizes, kind, voice_width)
    return vocoder


def save_parts(
    folder: Path,
    description: Description,
    codebook: Path,
    speaker_encoder: SpeakerEncoder,
    parts: Mapping[str, Mapping[str, Tensor]],
) -> None:
    """`parts` has the weights of `translator` and `vocoder`, and the profiles of `languages`."""
    with new_bundle(folder, SYSTEM, asdict(description)) as partial:
        shutil.copytree(codebook, partial / "codebook")
        speaker_encoder.save(partial / "speaker")
        for name, tensors in {"languages": {}, **parts}.items():
            save_tensors(
                partial / f"{name}.safetensors",
                tensors,
                units=description.vocabulary.kind.to_json(),
            )
