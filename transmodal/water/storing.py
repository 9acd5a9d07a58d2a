"""Nested dataclasses as JSON, with their arrays in a safetensors file beside it."""

import dataclasses
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from transmodal.errors import InputError


def taken_apart(value: Any) -> tuple[Any, bytes]:
    """JSON values that name the arrays in `value`, and those arrays."""
    arrays = {}

    def plain(part: Any, name: str) -> Any:
        if isinstance(part, np.ndarray):
            arrays[name] = np.ascontiguousarray(part)
            return name
        if dataclasses.is_dataclass(part):
            part = {each.name: getattr(part, each.name) for each in dataclasses.fields(part)}
        if isinstance(part, dict):
            return {key: plain(each, f"{name}/{key}") for key, each in part.items()}
        if isinstance(part, list | tuple):
            return [plain(each, f"{name}/{index}") for index, each in enumerate(part)]
        return part

    return plain(value, ""), save(arrays)


def restore[T](kind: type[T], rest: Any, path: Path) -> T:
    def built(wanted: Any, part: Any) -> Any:
        origin, inner = get_origin(wanted), get_args(wanted)
        if origin is NDArray:
            return arrays[part]
        if origin is dict:
            return {key: built(inner[1], each) for key, each in part.items()}
        if origin in (list, tuple):
            return origin(built(inner[0], each) for each in part)
        if isinstance(wanted, type) and dataclasses.is_dataclass(wanted):
            hints = get_type_hints(wanted)
            return wanted(**{name: built(hint, part[name]) for name, hint in hints.items()})
        return wanted(part) if wanted in (str, float, int, bool) else part

    try:
        arrays = load(path.read_bytes())
        result: T = built(kind, rest)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: missing, damaged or of another model ({error!r})") from error
    return result
