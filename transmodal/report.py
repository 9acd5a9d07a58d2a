"""The one report builder: a single HTML file that needs nothing beside it."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transmodal.files import atomic_file, write_text
from transmodal.media import Waveform, wav_bytes
from transmodal.pictures import FRAME_RATE, Pixels, write_mp4
from transmodal.scoring.bootstrap import Score

Losses = Mapping[str, Mapping[str, Mapping[int, float]]]  # By model, split and update.


@dataclass(frozen=True)
class Clip:
    """A table cell to listen to."""

    samples: Waveform
    caption: str = ""

    @property
    def address(self) -> str:
        return _data_address("audio/wav", wav_bytes(self.samples))


@dataclass(frozen=True)
class Film:
    """A table cell to watch."""

    frames: Pixels
    caption: str = ""
    rate: int = FRAME_RATE

    @property
    def address(self) -> str:
        write_mp4(buffer := io.BytesIO(), self.frames, self.rate)
        return _data_address("video/mp4", buffer.getvalue())


@dataclass(frozen=True)
class Picture:
    """A table cell to look at."""

    picture: bytes
    caption: str = ""
    media_type: str = "image/png"

    @property
    def address(self) -> str:
        return _data_address(self.media_type, self.picture)


class Report:
    """All text is escaped when it is written."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self._blocks.append({"kind": "heading", "text": text})

    def paragraph(self, text: str) -> None:
        self._blocks.append({"kind": "paragraph", "text": text})

    def table(
        self, header: Sequence[str], rows: Sequence[Sequence[str | Clip | Film | Picture]]
    ) -> None:
        self._blocks.append({"kind": "table", "header": header, "rows": rows})

    def image(self, path: Path, description: str) -> None:
        address = _data_address("image/png", path.read_bytes())
        self._blocks.append({"kind": "image", "address": address, "text": description})

    @contextmanager
    def plot(
        self, path: Path, title: str, x_label: str, y_label: str, height: float = 3
    ) -> Iterator[Any]:
        with plot(path, title, x_label, y_label, height) as axes:
            yield axes
        self.image(path, title)

    def write(self, path: Path) -> None:
        import jinja2

        source = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True)
        write_text(path, template.render(title=self._title, blocks=self._blocks))


def _data_address(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def svg_of(figure: Any) -> bytes:
    """The browser draws the words, in scripts that Matplotlib's font lacks too."""
    from matplotlib import rc_context

    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(buffer := io.BytesIO(), format="svg")
    return buffer.getvalue()


def draw_curves(axes: Any, curves: Mapping[str, Mapping[int, float]]) -> None:
    """A value by update, for `train` and `valid`."""
    for part, curve in curves.items():
        points = zip(*sorted(curve.items()), strict=True)
        axes.plot(*points, label=part, marker="." if part == "valid" else "")


@contextmanager
def plot(path: Path, title: str, x_label: str, y_label: str, height: float = 3) -> Iterator[Any]:
    """Yield Matplotlib axes to draw labelled lines or an image on, then save them as a PNG file."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, height), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.25)
    yield axes
    if axes.lines:
        axes.legend()
    with atomic_file(path) as partial:
        figure.savefig(partial, format="png", dpi=110)


def with_bounds(name: str, score: Score, decimals: int = 2) -> dict[str, float]:
    values = zip(("", "_low", "_high"), (score.score, *score.interval), strict=True)
    return {name + suffix: round(value, decimals) for suffix, value in values}


def with_interval(score: Score) -> str:
    return f"{score.score:.1f} ({score.interval[0]:.1f} to {score.interval[1]:.1f})"


def add_losses(report: Report, folder: Path, losses: Losses) -> None:
    report.heading("Training")
    for model, curves in losses.items():
        with plot(folder / f"{model}.png", model.capitalize(), "update", "loss") as axes:
            draw_curves(axes, curves)
        report.image(folder / f"{model}.png", f"Loss of the {model} by update")
