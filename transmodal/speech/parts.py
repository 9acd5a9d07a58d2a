"""What a speech translation bundle holds, and how each part is written and read."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor, nn

from transmodal import registry
from transmodal.bundle import CONFIG_FILE, Bundle, load_tensors, new_bundle, save_tensors
from transmodal.config import Settings, validate
from transmodal.errors import InputError
from transmodal.pauses import Cutter
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.translator import Translator
from transmodal.speech.vocabulary import Vocabulary
from transmodal.speech.vocoder import Vocoder
from transmodal.units.quantiser import Quantiser
from transmodal.units.sequences import UnitKind

SYSTEM = "s2st"
M = TypeVar("M", bound=nn.Module)


@dataclass
class Description(Settings):
    """The bundle's config.json."""

    vocabulary: Vocabulary
    directions: list[tuple[str, str]]  # Those that were trained.
    translator: TranslatorShape | None  # None if it only resynthesises.
    vocoder_kind: str
    vocoder: dict[str, Any]
    cutter: Cutter
    beam: int


class Parts:
    """Reads each part on request, and refuses one that was made for other units."""

    def __init__(self, bundle: Bundle) -> None:
        values = dict(bundle.config)
        del values["format_version"]
        if values.pop("system", None) != SYSTEM:
            raise InputError(f"{bundle.folder}: not a speech translation model")
        self.folder, self.codebook = bundle.folder, bundle.folder / "codebook"
        self.description = validate(Description, values, str(bundle.folder / CONFIG_FILE))
        self.kind = self.description.vocabulary.kind

    def quantiser(self, device: str | None = None) -> Quantiser:
        quantiser = Quantiser(self.codebook, device)
        self.kind.require_same(quantiser.kind, self.codebook)
        return quantiser

    def translator_shape(self) -> TranslatorShape:
        if self.description.translator is None:
            raise InputError(f"{self.folder}: has no translator; it only resynthesises")
        return self.description.translator

    def translator(self) -> Translator:
        return self._filled(
            Translator(self.translator_shape(), self.description.vocabulary), "translator"
        )

    def vocoder(self) -> Vocoder:
        return self._filled(
            build_vocoder(self.description.vocoder_kind, self.description.vocoder, self.kind),
            "vocoder",
        )

    def tensors(self, part: str) -> dict[str, Tensor]:
        path = self.folder / f"{part}.safetensors"
        tensors, metadata = load_tensors(path)
        if "units" not in metadata:
            raise InputError(f"{path}: does not say which codebook it was made for")
        self.kind.require_same(UnitKind.from_json(metadata["units"]), path)
        return tensors

    def _filled(self, module: M, part: str) -> M:
        try:
            module.load_state_dict(self.tensors(part))
        except RuntimeError as error:
            raise InputError(
                f"{self.folder / part}.safetensors: does not fit {CONFIG_FILE}"
            ) from error
        return module.eval()


def build_vocoder(name: str, shape: Mapping[str, Any], kind: UnitKind) -> Vocoder:
    vocoder_class = registry.get("vocoders", name)
    vocoder: Vocoder = vocoder_class(validate(vocoder_class.Shape, shape, "vocoder"), kind)
    return vocoder


def save_parts(
    folder: Path,
    description: Description,
    codebook: Path,
    parts: Mapping[str, Mapping[str, Tensor]],
) -> None:
    """`parts` has the weights of `translator` and `vocoder`, and the profiles of `languages`."""
    with new_bundle(folder, SYSTEM, asdict(description)) as partial:
        shutil.copytree(codebook, partial / "codebook")
        for name, tensors in parts.items():
            save_tensors(
                partial / f"{name}.safetensors",
                tensors,
                units=description.vocabulary.kind.to_json(),
            )
