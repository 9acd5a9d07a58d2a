"""Naming an output for each input, so that nothing is overwritten unasked."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from transmodal.errors import InputError


def plan_outputs(
    inputs: Sequence[Path], out_dir: Path, suffix: str, overwrite: bool
) -> Iterator[tuple[Path, Path | InputError]]:
    sources = {path.resolve() for path in inputs}
    claimed: dict[str, Path] = {}
    for path in inputs:
        output = out_dir / f"{path.stem}{suffix}"
        # Many file systems ignore case, and how Hangul is composed.
        name = unicodedata.normalize("NFC", output.name).casefold()
        if name in claimed:
            yield path, InputError(f"{path}: has the same stem as {claimed[name]}; rename it")
        elif output.resolve() in sources:
            yield (
                path,
                InputError(f"{path}: would overwrite the input {output}; choose another --out-dir"),
            )
        elif output.exists() and not overwrite:
            yield path, InputError(f"{path}: {output} already exists; --overwrite replaces it")
        else:
            yield path, output
        claimed.setdefault(name, path)
