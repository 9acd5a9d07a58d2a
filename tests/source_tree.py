"""Copies the source as the wheel lays it out, for tools that cannot follow mapped folders."""

import configparser
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def assemble(target):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    mapping = [line.split(" = ") for line in setup["options"]["package_dir"].strip().splitlines()]
    shutil.rmtree(target, ignore_errors=True)
    for package, folder in [
        *mapping,
        ("benchmarks", "benchmarks"),
        ("startup", "startup"),
        ("lab_parts", "examples/plugin/lab_parts"),
    ]:
        shutil.copytree(
            ROOT / folder,
            target.joinpath(*package.split(".")),
            ignore=shutil.ignore_patterns("__pycache__"),
        )
    shutil.copy(ROOT / "pyproject.toml", target)


if __name__ == "__main__":
    assemble(Path(sys.argv[1]))
