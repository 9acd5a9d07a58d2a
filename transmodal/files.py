"""Reading text as people save it, and writing files that are whole or absent."""

import dataclasses
import errno
import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transmodal.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_COMMON_KOREAN = rb"[\xa1-\xc8][\xa1-\xfe]"


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16 or a Windows code page, with plain newlines."""
    from charset_normalizer import from_bytes

    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    # The library favours Korean, which would turn "ë" in UTF-8 and "°C" in cp1252 into Hangul.
    korean = ["cp949"] if re.search(_COMMON_KOREAN, data) else []
    found = from_bytes(data, cp_isolation=["utf_8", "utf_16", *korean, "cp1252"], threshold=1)
    text = next((each for each in found if "utf_8" in each.could_be_from_charset), found.best())
    if text is None:
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON object whose `format_version` this release knows."""
    return require_version(path, read_json(path), newest)


def require_version(path: Path, stored: Any, newest: int) -> dict[str, Any]:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path}: not written by transmodal: it has no format_version")
    if version > newest:
        raise InputError(f"{path}: format version {version} needs a newer transmodal")
    return dict(stored)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(4)}.{path.name[-40:]}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno in _NO_ROOM:  # A failed write names no file.
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill; it becomes `path`, which must not exist, if the block ends well."""
    if path.exists():
        raise InputError(f"{path}: already exists")
    partial = path.with_name(f".{path.name}.partial")
    remove(partial)
    partial.mkdir(parents=True)
    try:
        yield partial
        partial.rename(path)
    finally:
        remove(partial)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def digest(*paths: Path) -> str:
    """Hash the content of files, and of every file below folders."""
    hashed = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
            if file.is_file():
                with file.open("rb") as reader:
                    while block := reader.read(1 << 20):
                        hashed.update(block)
    return hashed.hexdigest()[:16]


def digest_values(*values: Any) -> str:
    """Hash JSON values, paths and dataclasses."""

    def plain(value: Any) -> Any:
        return str(value) if isinstance(value, Path) else dataclasses.asdict(value)

    text = json.dumps(values, sort_keys=True, default=plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
