"""Lip reading: video to text, directly or by way of cluster IDs."""

from importlib.util import find_spec

from transmodal.errors import InputError


def require(package: str) -> None:
    if find_spec(package) is None:
        raise InputError(
            f"lip reading needs {package}: run `./setup.sh lips`, or install transmodal[lips]"
        )
