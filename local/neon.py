"""NEON streams: a folder of `neon_<site>.csv` tables, each with its target in the last column."""

from dataclasses import dataclass
from pathlib import Path

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.water.sites import Site
from transmodal.water.tables import read_series


class NeonStreams:
    provenance = "The measurements are real: National Ecological Observatory Network (CC0)."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError("this recipe needs --corpus: a folder of neon_<site>.csv tables")
        self._tables = sorted(location.glob("[nN][eE][oO][nN]_*.[cC][sS][vV]"))
        if not self._tables:
            raise InputError(f"{location}: has no neon_<site>.csv tables")

    def files(self) -> list[Path]:
        return self._tables

    def sites(self) -> list[Site]:
        tables = {path.stem.lower().partition("_")[2]: read_series(path) for path in self._tables}
        return [Site(name, each, [each.columns[-1].name]) for name, each in tables.items()]
