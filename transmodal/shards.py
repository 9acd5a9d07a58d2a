"""Named arrays for each item of a long list, stored a few hundred items to a file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from transmodal.files import atomic_file, digest
from transmodal.runtime import progress

_ITEMS_PER_SHARD = 256
_MOST_MAPPED = 1 << 30  # Bytes. What was read from an open shard counts as the memory in use.
SHARD_FILES = "[0-9][0-9][0-9][0-9][0-9].safetensors"

# Takes the missing shards of a folder, and yields those that this process should write.
Sharing = Callable[[Sequence[Path]], Iterable[Path]]
sharing: ContextVar[Sharing] = ContextVar("sharing", default=list)


class Shards:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._open: dict[int, Any] = {}
        self._mapped = 0

    def fill(
        self, count: int, make: Callable[[range], Iterable[Mapping[str, NDArray[Any]]]], title: str
    ) -> str:
        """Write the shards that are missing, calling `make` with their items; hash them all."""
        shards = {
            self._path(start // _ITEMS_PER_SHARD): range(start, count)[:_ITEMS_PER_SHARD]
            for start in range(0, count, _ITEMS_PER_SHARD)
        }
        missing = [path for path in shards if not path.exists()]
        with progress(None, title, sum(len(shards[path]) for path in missing)) as bar:
            for path in sharing.get()(missing):
                arrays = {
                    f"{name}.{item}": np.asarray(array, order="C")  # `save` ignores strides.
                    for item, named in zip(shards[path], make(shards[path]), strict=True)
                    for name, array in named.items()
                }
                with atomic_file(path) as partial:
                    partial.write_bytes(save(arrays))
                bar.update(len(shards[path]))
        return digest(*shards)

    def get(self, name: str, item: int) -> NDArray[Any]:
        array: NDArray[Any] = self._file(item).get_tensor(f"{name}.{item}")
        return array

    def part(self, name: str, item: int, start: int, stop: int) -> NDArray[Any]:
        """Read only those rows."""
        array: NDArray[Any] = self._file(item).get_slice(f"{name}.{item}")[start:stop]
        return array

    def has(self, name: str, item: int) -> bool:
        return f"{name}.{item}" in self._file(item).keys()  # noqa: SIM118

    def length(self, name: str, item: int) -> int:
        return int(self._file(item).get_slice(f"{name}.{item}").get_shape()[0])

    def _path(self, shard: int) -> Path:
        return self.folder / f"{shard:05}.safetensors"

    def _file(self, item: int) -> Any:
        shard = item // _ITEMS_PER_SHARD
        if (file := self._open.get(shard)) is None:
            file, size = safe_open(self._path(shard), "np"), self._path(shard).stat().st_size
            if self._mapped + size > _MOST_MAPPED:
                self._open, self._mapped = {}, 0
            self._open[shard], self._mapped = file, self._mapped + size
        return file
