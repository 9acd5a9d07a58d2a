"""The video command."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from transmodal.cli import Action
from transmodal.errors import InputError

_LARGEST_SIDE = 4096


def video(parser: ArgumentParser) -> Action:
    """generate a video from a scene graph"""
    add = parser.add_argument
    add("graph", type=Path, metavar="GRAPH.json")
    add("--model", required=True)
    add("-o", "--output", required=True, type=Path, metavar="OUT.mp4")
    add("--frames", type=int, help="default: until one clip after the last keyframe")
    add("--first-frame", type=Path, metavar="PICTURE", help="continue from this picture")
    add("--seed", type=int, default=0)
    add("--steps", type=int, help="of the sampler (default: the bundle's)")
    add("--guidance", type=float, metavar="W", help="1 is none (default: the bundle's)")
    add("--scale", type=int, default=1, metavar="N", help="write each pixel as N by N")
    add("--overwrite", action="store_true")
    add("--device", help="cpu or cuda (default: cuda if present)")
    return _run


def _run(given: Namespace) -> None:
    from transmodal.bundle import Bundle
    from transmodal.runtime import hiding
    from transmodal.video.description import Description, check_length
    from transmodal.video.graphs import read_graph

    # All that can be refused is, before PyTorch loads.
    bundle, graph, output = Bundle.open(given.model), read_graph(given.graph), given.output
    (about := Description.of(bundle)).vocabulary.check(graph)
    check_length(1 if given.frames is None else given.frames)
    if not 1 <= given.scale <= (most := max(1, _LARGEST_SIDE // about.clip.size)):
        raise InputError(f"--scale must be from 1 to {most}")
    if output.suffix.lower() != ".mp4":
        raise InputError(f"{output}: the name must end in .mp4")
    if output.exists() and not given.overwrite:
        raise InputError(f"{output}: already exists; --overwrite replaces it")
    with hiding("transformers", "peft", "triton", "numba", "scipy", "pandas", "sklearn"):
        from transmodal.video.system import VideoGenerator

    system = VideoGenerator(bundle, given.device, steps=given.steps, guidance=given.guidance)
    system.write(
        graph,
        output,
        given.scale,
        frames=given.frames,
        first_frame=given.first_frame,
        seed=given.seed,
    )
