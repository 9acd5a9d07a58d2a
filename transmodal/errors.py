"""The one exception that commands show as a line of text instead of a traceback."""

from importlib.util import find_spec


class InputError(Exception):
    """Something the user gave cannot be used. The message names it and says why."""


class NoSamplesError(InputError):
    """A well-formed recording that lasts no time."""


def require(package: str, extra: str) -> None:
    if find_spec(package) is None:
        raise InputError(
            f"this needs {package}: run `./setup.sh {extra}`, or install transmodal[{extra}]"
        )
