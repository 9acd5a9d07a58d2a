"""Predictions for an uploaded table, and those of the running service."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio
import numpy as np

from transmodal.demo.page import Tab, given, svg_element
from transmodal.report import svg_of
from transmodal.water.service.database import Database
from transmodal.water.tables import Dialect

_MOST_DRAWN, _LIVE_READINGS, _LIVE_SECONDS = 2000, 1000, 3


def water(tab: Tab) -> None:
    """Water quality"""

    def predict(upload: str | None, dates: str, decimal: str, site: str) -> tuple[str, str]:
        dialect = Dialect(dates or None, decimal or None, site or None)
        prediction = tab.system.predict(given(upload, "a table"), dialect=dialect)
        prediction.write_csv(output := tab.new_file("predictions.csv"))
        return _curves(prediction.times, prediction.columns(), "Predictions"), str(output)

    with gradio.Row():
        with gradio.Column(scale=1):
            table = gradio.File(label="Sensor table", height=120)
            with gradio.Accordion("If the table is ambiguous", open=False):
                dates = gradio.Radio(["dmy", "mdy", "ymd"], label="--date-order")
                decimal = gradio.Radio(["comma", "point"], label="--decimal")
                site = gradio.Textbox(label="--site")
            button = gradio.Button("Predict", variant="primary")
            result = gradio.File(label="Predictions", interactive=False, height=70)
        with gradio.Column(scale=2):
            curves = gradio.HTML()
    tab.on(button.click, predict, [table, dates, decimal, site], [curves, result])
    if tab.database:
        _watch(tab, tab.database)


def _watch(tab: Tab, path: Path) -> None:
    def latest(device: str | None) -> tuple[Any, str, str]:
        with Database.open(path) as database:
            devices = database.devices()
            device = device if device in devices else next(iter(devices), None)
            rows = list(map(json.loads, database.predictions(device or "", _LIVE_READINGS)))
        choice = gradio.update(choices=devices, value=device)
        if not rows:
            return choice, "No predictions yet", ""
        last = rows[-1]["values"]
        columns = {name: [row["values"].get(name, np.nan) for row in rows] for name in last}
        values = ", ".join(f"{name} {last[name]:g}" for name in _targets(columns))
        curves = _curves([row["time"] for row in rows], columns, "Live predictions")
        return choice, f"{rows[-1]['time']}: {values} {rows[-1]['flags']}", curves

    choice, words, drawn = latest(None)  # A wrong file is refused before the page is served.
    with gradio.Row():
        with gradio.Column(scale=1):
            device = gradio.Dropdown(choice["choices"], value=choice["value"], label="Live device")
            newest = gradio.Textbox(words, label="Latest", interactive=False)
        with gradio.Column(scale=2):
            curves = gradio.HTML(drawn)
    timer = gradio.Timer(_LIVE_SECONDS)
    tab.on(timer.tick, latest, [device], [device, newest, curves], show_progress="hidden")


def _targets(columns: Mapping[str, Any]) -> list[str]:
    return [name for name in columns if f"{name}_low" in columns]


def _curves(times: Sequence[str], columns: Mapping[str, Any], description: str) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    targets, shown = _targets(columns), slice(None, None, len(times) // _MOST_DRAWN + 1)
    clock = np.array([each[:19] for each in times[shown]], "datetime64[s]")
    figure = Figure(figsize=(8, 0.4 + 1.5 * len(targets)), layout="constrained")
    with rc_context({"date.converter": "concise"}):
        rows = figure.subplots(len(targets), sharex=True, squeeze=False)[:, 0]
        for axes, name in zip(rows, targets, strict=True):
            value, low, high = (columns[name + end][shown] for end in ("", "_low", "_high"))
            axes.fill_between(clock, low, high, alpha=0.25, linewidth=0, label="90% interval")
            axes.plot(clock, value, linewidth=1, marker="." if len(clock) < 50 else "")
            axes.set_ylabel(name, parse_math=False)
        rows[0].legend(loc="upper left", frameon=False)
        return svg_element(svg_of(figure), description)
