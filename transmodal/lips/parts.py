"""What a lip reader's bundle holds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from transmodal.bundle import CONFIG_FILE, Bundle, fill, load_tensors, new_bundle, save_tensors
from transmodal.config import Settings, validate
from transmodal.errors import InputError
from transmodal.lips.network import LipNetwork
from transmodal.lips.settings import LanguageModelShape, ReaderShape, SearchSettings
from transmodal.nn.packed import pack
from transmodal.tokens import Tokens

SYSTEM = "lipread"
READER_FILE, LANGUAGE_MODEL_FILE = "reader.safetensors", "language_model.safetensors"
_HEADER = ("format_version", "system")
_BY_TOKEN = ("characters.ctc.", "characters.decoder.embedding.", "characters.decoder.output.")


@dataclass
class Description(Settings):
    language: str
    max_frames: int  # Longer videos are read in pieces.
    search: SearchSettings
    reader: ReaderShape  # Without the phoneme branch, which only serves training.
    language_model: LanguageModelShape | None
    tokens: list[str]

    def check(self) -> None:
        self.require_positive("max_frames")

    def save(
        self, folder: Path, reader: Mapping[str, Tensor], language_model: Mapping[str, Tensor]
    ) -> None:
        with new_bundle(folder, SYSTEM, asdict(self)) as partial:
            kept = {name: each for name, each in reader.items() if not name.startswith("phonemes.")}
            save_tensors(partial / READER_FILE, kept)
            if self.language_model:
                save_tensors(partial / LANGUAGE_MODEL_FILE, language_model)


def described[D](bundle: Bundle, schema: type[D], system: str) -> D:
    if bundle.config.get("system") != system:
        raise InputError(f"{bundle.folder}: is a {bundle.config.get('system')} model, not {system}")
    values = {name: each for name, each in bundle.config.items() if name not in _HEADER}
    return validate(schema, values, str(bundle.folder / CONFIG_FILE))


def loaded[M: torch.nn.Module](network: M, path: Path, device: torch.device) -> M:
    fill(network, load_tensors(path)[0], path)
    pack(network.to(device).eval())
    return network


@torch.no_grad()
def start_from(bundle: Bundle, network: LipNetwork, tokens: Tokens) -> None:
    """Take over a bundle's weights. Tokens that it lacks, and the phoneme branch, start afresh."""
    names = Tokens(described(bundle, Description, SYSTEM).tokens).names
    theirs = {name: index for index, name in enumerate(names)}
    shared = [(index, theirs[name]) for index, name in enumerate(tokens.names) if name in theirs]
    new_rows, old_rows = map(list, zip(*shared, strict=True))
    state = network.state_dict()
    for name, weight in load_tensors(bundle.folder / READER_FILE)[0].items():
        if name.startswith(_BY_TOKEN):
            state[name][new_rows] = weight[old_rows]
        else:
            state[name] = weight
    fill(network, state, bundle.folder)
