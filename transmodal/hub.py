"""Pretrained models, from a folder or by their Hugging Face name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from transmodal.errors import InputError

T = TypeVar("T")


def _fetched(name: str, fetch: Callable[..., T], **options: Any) -> T:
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
