"""A trained system as a movable folder of JSON and safetensors. Loading one runs none of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transmodal import hub
from transmodal.errors import InputError
from transmodal.files import atomic_file, atomic_folder, read_versioned, write_json

if TYPE_CHECKING:
    from torch import Tensor, nn

FORMAT_VERSION = 2
CONFIG_FILE = "config.json"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    config: dict[str, Any]

    @classmethod
    def open(cls, folder_or_hub_name: str | Path) -> Bundle:
        name = str(folder_or_hub_name)
        could_be_on_hub = name.count("/") == 1 and not Path(name).parent.exists()
        if not Path(name).is_dir() and not could_be_on_hub:
            raise InputError(f"{name}: no such model folder")
        folder = hub.folder(name, ["*.json", "*.safetensors"])
        if not (folder / CONFIG_FILE).is_file():
            hint = f"; try {folder / 'model'}" if (folder / "model" / CONFIG_FILE).is_file() else ""
            raise InputError(f"{name}: not a model bundle: it has no {CONFIG_FILE}{hint}")
        return cls(folder, read_versioned(folder / CONFIG_FILE, FORMAT_VERSION))


@contextmanager
def new_bundle(folder: Path, system: str, config: Mapping[str, Any]) -> Iterator[Path]:
    """Yield a folder for the weights; it becomes the bundle `folder` once it is whole."""
    with atomic_folder(folder) as partial:
        header = {"format_version": FORMAT_VERSION, "system": system}
        write_json(partial / CONFIG_FILE, header | dict(config))
        yield partial


def save_tensors(path: Path, tensors: Mapping[str, Tensor], **metadata: str) -> None:
    from safetensors.torch import save

    # `save_file` would leave the file readable by its owner alone.
    data = save({name: tensor.contiguous() for name, tensor in tensors.items()}, metadata or None)
    with atomic_file(path) as partial:
        partial.write_bytes(data)


def fill(module: nn.Module, weights: Mapping[str, Tensor], source: object) -> None:
    """Give `module` all its weights, or say why `source` cannot."""
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:160]
        raise InputError(f"{source}: does not fit the model's config ({cause})") from error


def load_tensors(path: Path, prefix: str = "") -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the tensors whose names start with `prefix`, and the file's metadata."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "pt") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path}: missing or damaged ({error})") from error
