"""Plain YAML, laid over a recipe's `mini` config and validated into dataclasses."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from transmodal.errors import InputError
from transmodal.files import read_text


class Settings:
    """Base of config dataclasses: unknown keys and negative numbers are refused."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int | float) and value < 0:
                raise ValueError(f"{name} must not be negative")
        self.check()

    def check(self) -> None:
        """Raise ValueError for values that make no sense."""

    def require_positive(self, *names: str) -> None:
        for name in names:
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be above 0")

    def require_fraction(self, *names: str) -> None:
        for name in names:
            if getattr(self, name) >= 1:
                raise ValueError(f"{name} must be below 1")


def validate[T](schema: type[T], values: Any, source: str) -> T:
    import pydantic

    try:
        return pydantic.TypeAdapter(schema).validate_python(values)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        unknown = first["type"] == "unexpected_keyword_argument"
        cause = "unknown key" if unknown else first["msg"].removeprefix("Value error, ")
        place = [source, ".".join(map(str, first["loc"])), cause]
        raise InputError(": ".join(filter(None, place))) from error


def field_values[T](schema: type[T], holder: object) -> T:
    """Build `schema` from the attributes of the same names on `holder`."""
    names = [field.name for field in dataclasses.fields(schema)]  # type: ignore[arg-type]
    return schema(**{name: getattr(holder, name) for name in names})


def load_config[T](
    schema: type[T],
    folders: Sequence[Path],
    corpus: str,
    name_or_file: str,
    overrides: Iterable[str] = (),
) -> T:
    """Lay the chosen config, its overrides for the corpus, then `key=value`s over `mini.yaml`.

    A recipe that builds on another has both their folders, its own last.
    """
    names = sorted(path.stem for path in folders[-1].glob("*.yaml"))
    is_named = name_or_file in names
    if not (is_named or Path(name_or_file).is_file()):
        raise InputError(
            f"{name_or_file}: no such config; give a file or one of {', '.join(names)}"
        )
    chosen = f"{name_or_file if is_named else 'mini'}.yaml"
    paths = [
        *(folder / "mini.yaml" for folder in folders),
        *(folder / chosen for folder in folders),
        *(folder / corpus / chosen for folder in folders),
        *([] if is_named else [Path(name_or_file)]),
    ]
    values = reduce(_merge, (_read(path) for path in paths if path.is_file()))
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: expected key=value")
        value = _parse(text, f"--set {override}")
        for part in reversed(key.strip().split(".")):
            value = {part: value}
        values = _merge(values, value)
    return validate(schema, values, f"config {name_or_file}")


def _parse(text: str, source: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{source}: not valid YAML ({' '.join(str(error).split())})") from error


def _read(path: Path) -> Mapping[str, Any]:
    values = _parse(read_text(path), str(path)) or {}
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected `key: value` lines")
    return values


def _merge(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    if changes.get("kind", base.get("kind")) != base.get("kind"):
        base = base | {"model": {}}  # The sizes of one kind of model mean nothing to another.
    return base | {key: _merge(base.get(key), value) for key, value in changes.items()}
