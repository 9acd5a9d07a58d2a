"""A scene graph to edit, and its video."""

import json

import gradio

from transmodal.demo.page import Tab, svg_element
from transmodal.errors import InputError
from transmodal.video.drawing import graph_svg
from transmodal.video.graphs import parse_graph

_MOST_FRAMES, _SHOWN_SIDE = 256, 256


def video(tab: Tab) -> None:
    """Graph to video"""
    system, known = tab.system, tab.system.about.vocabulary
    has_shapes = {"red", "circle", "blue", "square"} <= set(known.words)
    ends = ("red circle", "blue square") if has_shapes else (known.words[0], known.words[-1])
    triplet = json.dumps([ends[0], known.relations[0], ends[1]], ensure_ascii=False)

    def generate(text: str, frames: int, seed: int | None) -> tuple[str, str]:
        if frames > _MOST_FRAMES:
            raise InputError(f"the page makes at most {_MOST_FRAMES} frames")
        graph, output = parse_graph(text, "the graph"), tab.new_file("video.mp4")
        scale = max(1, _SHOWN_SIDE // system.clip.size)
        system.write(graph, output, scale, frames=int(frames), seed=seed or 0)
        return svg_element(graph_svg(graph, graph.scenes[0]), "The first scene"), str(output)

    with gradio.Row():
        with gradio.Column():
            example = f'{{"triplets": [\n  {triplet}\n]}}'
            text = gradio.Textbox(example, label="Graph", lines=6)
            words = f"Words: {', '.join(known.words)}\nRelations: {', '.join(known.relations)}"
            gradio.Textbox(words, label="The model knows", interactive=False, max_lines=5)
            with gradio.Row():
                frames = gradio.Slider(
                    1, _MOST_FRAMES, 2 * system.clip.frames, step=1, label="Frames"
                )
                seed = gradio.Number(0, label="Seed", precision=0)
            button = gradio.Button("Generate", variant="primary")
        with gradio.Column():
            film = gradio.Video(
                label="Video", interactive=False, autoplay=True, loop=True, height=280
            )
            drawing = gradio.HTML()
    tab.on(button.click, generate, [text, frames, seed], [drawing, film])
