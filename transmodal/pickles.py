"""Reading tensors and options out of others' pickles, without running anything that they name."""

import pickle
import re
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from transmodal.errors import InputError

# What checkpoints are known to hold beside tensors. Each is read as a `_Record`.
_KNOWN_NAMES = (
    "argparse.Namespace",
    "builtins.dict",
    "builtins.list",
    "builtins.object",
    "builtins.str",
    "builtins.int",
    "builtins.float",
    "builtins.bool",
    "collections.defaultdict",
    "fairseq.data.dictionary.Dictionary",
    *(f"fairseq.{at}meters.{each}Meter" for at in ("", "logging.") for each in ("Average", "Time")),
    *(f"fairseq.{at}meters.StopwatchMeter" for at in ("", "logging.")),
    *(f"numpy.{core}.multiarray.scalar" for core in ("core", "_core")),
    "numpy.dtype",
    "omegaconf.base.ContainerMetadata",
    "omegaconf.base.Metadata",
    "omegaconf.dictconfig.DictConfig",
    "omegaconf.listconfig.ListConfig",
    *(f"omegaconf.nodes.{each}Node" for each in ("Any", "Boolean", "Float", "Integer", "String")),
    "typing.Any",
)
_NUMPY_NAMES = ("_frombuffer", "_reconstruct", "dtype", "ndarray", "scalar")


class _Record:
    """Stands in for a class or function, and only notes what it was given."""

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _record_class(name: str) -> type[_Record]:
    return type("Record", (_Record,), {"name": name})


def _plain(value: Any) -> Any:
    """Records as their attributes, and OmegaConf's as the values that they wrap."""
    if isinstance(value, _Record):
        state = value.state if isinstance(value.state, dict) else {}
        return _plain(state.get("_content", state.get("_val", state)))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def read_checkpoint(path: Path) -> dict[str, Any]:
    """What `torch.save` wrote, as dictionaries, lists, numbers, strings and tensors."""
    try:
        with torch.serialization.safe_globals(
            [(_record_class(each), each) for each in _KNOWN_NAMES]
        ):
            stored = _plain(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # A damaged file can fail in any way.
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{path}: {error.strerror}") from error
        named = re.search(r"GLOBAL (\S+)", str(error))
        cause = f"would run {named[1]}, so it is refused" if named else "not a PyTorch checkpoint"
        raise InputError(f"{path}: {cause}") from error
    if not isinstance(stored, dict):
        raise InputError(f"{path}: not a PyTorch checkpoint")
    return stored


def fairseq_options(checkpoint: dict[str, Any], group: str) -> dict[str, Any]:
    """The options of the `model` or the `task`, by their command-line names."""
    stored = (checkpoint.get("cfg") or {}).get(group) or checkpoint.get("args") or {}
    nested = {
        f"{part}_{name}": value
        for part in ("encoder", "decoder")
        if isinstance(stored.get(part), dict)
        for name, value in stored[part].items()
    }
    return {name: value for name, value in (nested | stored).items() if value is not None}


def network_weights(checkpoint: dict[str, Any]) -> dict[str, Tensor]:
    """The state of a network that the plugins trained, without fairseq's wrapper."""
    prefix = "network."
    return {
        name.removeprefix(prefix): value.float() if value.is_floating_point() else value
        for name, value in checkpoint["model"].items()
        if name.startswith(prefix)
    }


class _DataReader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # How old protocols spell bytes.
            return lambda text, _: text.encode("latin-1")
        if module.split(".")[0] == "numpy" and name in _NUMPY_NAMES:
            return _record_class(name)
        if (module, name) in (("__builtin__", "bytes"), ("builtins", "bytes")):
            return lambda: b""
        raise InputError(f"would run {module}.{name}, so it is refused")


def _numbers(record: _Record) -> Any:
    if record.name == "_reconstruct":
        _, shape, kind, is_fortran, data = record.state
    elif record.name == "_frombuffer":
        data, kind, shape, order = record.arguments
        is_fortran = order == "F"
    else:
        (kind, data), shape, is_fortran = record.arguments, (), False
    data = data.encode("latin-1") if isinstance(data, str) else data
    values = np.frombuffer(data, np.dtype(kind.state[1] + kind.arguments[0]))
    return values.reshape(shape, order="F" if is_fortran else "C")[()]


def read_data(path: Path) -> Any:
    """A pickle of dictionaries, lists, numbers, strings and NumPy's arrays of numbers."""

    def built(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: built(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(built, value))
        return _numbers(value) if isinstance(value, _Record) else value

    with path.open("rb") as file:
        try:
            return built(_DataReader(file, encoding="latin-1").load())
        except Exception as error:  # A damaged file can fail in any way.
            cause = error if isinstance(error, InputError) else "not a pickle of plain data"
            raise InputError(f"{path}: {cause}") from error


class _JoblibReader(pickle._Unpickler):
    """joblib's own reader would call what the file names, and unpickle arrays of objects."""

    dispatch = dict(pickle._Unpickler.dispatch)  # noqa: RUF012
    stack: list[Any]

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self._file = file

    def find_class(self, module: str, name: str) -> Any:
        return _record_class(name)

    def _build(self) -> None:
        state, record = self.stack.pop(), self.stack[-1]
        record.state = state
        if record.name == "NumpyArrayWrapper":  # The array's bytes follow it in the file.
            if state.get("numpy_array_alignment_bytes"):
                self._file.read(self._file.read(1)[0])
            kind = np.dtype(state["dtype"].state[1] + state["dtype"].arguments[0])
            data = self._file.read(kind.itemsize * int(np.prod(state["shape"])))
            self.stack[-1] = np.frombuffer(data, kind).reshape(state["shape"], order=state["order"])

    dispatch[pickle.BUILD[0]] = _build  # type: ignore[assignment]


def read_centroids(path: Path) -> NDArray[np.float32]:
    """The centres [units, width] of scikit-learn's k-means as joblib saved it, or of a .npy."""
    with path.open("rb") as file:
        try:
            if path.suffix.lower() == ".npy":
                centres = np.load(file, allow_pickle=False)
            else:
                centres = _JoblibReader(file).load().state["cluster_centers_"]
            _, _ = centres.shape
            return np.array(centres, np.float32)
        except Exception as error:
            raise InputError(
                f"{path}: not a k-means model from joblib.dump (uncompressed), nor a .npy matrix"
            ) from error
