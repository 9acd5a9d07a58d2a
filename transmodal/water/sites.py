"""What a corpus of water measurements lists."""

from dataclasses import dataclass

from transmodal.water.series import Series


@dataclass(frozen=True)
class Site:
    name: str
    series: Series
    targets: list[str]
