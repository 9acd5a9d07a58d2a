"""A picture of a scene's graph."""

from typing import Any

import numpy as np

from transmodal.report import svg_of
from transmodal.video.graphs import Graph, Scene


def graph_svg(graph: Graph, scene: Scene) -> bytes:
    from matplotlib.figure import Figure

    side = max(1, len(scene.visible) / 4)
    figure = Figure(figsize=(3.4 * side, 1.7 * side))
    axes: Any = figure.add_axes((0, 0, 1, 1), xlim=(-1.5, 1.5), ylim=(-1.25, 1.25))
    axes.set_axis_off()
    turns = 2 * np.pi * np.arange(len(scene.visible)) / max(len(scene.visible), 1)
    places = dict(zip(scene.visible, np.column_stack([-np.cos(turns), np.sin(turns)]), strict=True))
    style = {"ha": "center", "va": "center", "parse_math": False}
    frames = {
        index: axes.text(
            *at, graph.objects[index], size=9, bbox={"boxstyle": "round", "fc": "#dde8f8"}, **style
        )
        for index, at in places.items()
    }
    for a, b in dict.fromkeys(each[::2] for each in scene.triplets):
        arrow = {
            "arrowstyle": "-|>",
            "color": "grey",
            "patchA": frames[a],
            "patchB": frames[b],
            "shrinkB": 6,
        }
        axes.annotate("", places[b], places[a], arrowprops=arrow)
        label = "\n".join(each[1] for each in scene.triplets if each[::2] == (a, b))
        has_reverse = any(each[::2] == (b, a) for each in scene.triplets)
        at = places[a] + (0.33 if has_reverse else 0.5) * (places[b] - places[a])
        axes.text(*at, label, size=7, bbox={"fc": "white", "ec": "none", "pad": 1}, **style)
    return svg_of(figure)
