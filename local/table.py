"""The user's own table of probe readings and laboratory results."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from transmodal.config import Settings, field_values
from transmodal.errors import InputError
from transmodal.water.sites import Site
from transmodal.water.tables import Dialect, read_series


class UserTable:
    provenance = "The measurements are the user's own."

    @dataclass
    class Options(Settings):
        targets: list[str] = field(default_factory=list)
        date_order: Literal["dmy", "mdy", "ymd"] | None = None
        decimal: Literal["comma", "point"] | None = None
        site: str | None = None

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None or not options.targets:
            raise InputError("this recipe needs --corpus TABLE and --set 'corpus.targets=[A, B]'")
        self._table, self._options = location, options

    def files(self) -> list[Path]:
        return [self._table]

    def sites(self) -> list[Site]:
        series = read_series(self._table, field_values(Dialect, self._options))
        return [Site("site", series, self._options.targets)]
