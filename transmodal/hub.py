"""Pretrained models, from a folder or by their Hugging Face name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from transmodal.errors import InputError
from transmodal.files import read_json

# Users of mirrors set timeouts of years, and the hub's HTTP client overflows above 24 days.
_LONGEST_WAIT_SECONDS = 24 * 3600


def _fetched[T](name: str, fetch: Callable[..., T], **options: Any) -> T:
    from huggingface_hub import constants

    for timeout in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, timeout, min(getattr(constants, timeout), _LONGEST_WAIT_SECONDS))
    try:
        return fetch(name, **options)
    except Exception as error:  # The hub client raises its HTTP library's own errors too.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: not a model folder, nor on the model hub ({cause})") from error


def download(name: str, filename: str) -> Path:
    """One file of a model."""
    if Path(name).is_dir():
        return Path(name, filename)
    from huggingface_hub import hf_hub_download

    return Path(_fetched(name, hf_hub_download, filename=filename))


def folder(name: str, patterns: list[str]) -> Path:
    """A folder with those of a model's files that match `patterns`."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    return Path(_fetched(name, snapshot_download, allow_patterns=patterns))


def _quieten() -> None:
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def save_pretrained(target: Path, *parts: Any) -> None:
    _quieten()
    for part in parts:
        part.save_pretrained(target)


def pretrained(loader: Any, name: str, **options: Any) -> Any:
    """Call a transformers class's `from_pretrained` quietly, never running the model's code."""
    _quieten()
    return _fetched(name, loader.from_pretrained, trust_remote_code=False, **options)


def preprocessing(name: str) -> dict[str, Any]:
    """How an image model wants its pictures."""
    return dict(read_json(download(name, "preprocessor_config.json")))


def diffusers_part(loader: Any, name: str, part: str) -> Any:
    """A diffusers model, alone or as that `part` of a pipeline."""
    is_pipeline = (folder(name, ["model_index.json", "config.json"]) / "model_index.json").exists()
    options = {"subfolder": part if is_pipeline else None, "low_cpu_mem_usage": False}
    return _fetched(name, loader.from_pretrained, use_safetensors=True, **options)


def diffusers_config(model: Any) -> dict[str, Any]:
    """Without the notes of where it came from."""
    return {key: value for key, value in model.config.items() if not key.startswith("_")}
