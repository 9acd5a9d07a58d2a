"""Manifests: one dataclass a line as JSON, after a line that gives the format version."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from transmodal.errors import InputError
from transmodal.files import atomic_file, require_version

FORMAT_VERSION = 1


def write_manifest(path: Path, rows: Iterable[Any]) -> None:
    with atomic_file(path) as partial, partial.open("w", encoding="utf-8") as file:
        print(json.dumps({"format_version": FORMAT_VERSION}), file=file)
        for row in rows:
            print(json.dumps(asdict(row), ensure_ascii=False), file=file)


def read_manifest[T](path: Path, row_type: type[T]) -> Iterator[T]:
    import pydantic

    adapter = pydantic.TypeAdapter(row_type)
    try:
        with path.open("rb") as file:
            require_version(path, json.loads(file.readline()), FORMAT_VERSION)
            yield from (adapter.validate_json(line) for line in file if line.strip())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not a manifest of {row_type.__name__} rows") from error
