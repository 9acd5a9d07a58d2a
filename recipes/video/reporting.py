"""Generates videos from held-out graphs, without their boxes, and scores and shows them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from transmodal import load
from transmodal.files import write_json
from transmodal.pictures import Pixels, enlarged
from transmodal.recipes.video.config import Evaluation
from transmodal.report import Film, Losses, Picture, Report, add_losses, with_bounds, with_interval
from transmodal.runtime import progress
from transmodal.scoring.bootstrap import Score, percent
from transmodal.stages import Experiment
from transmodal.video import detector, metrics
from transmodal.video.drawing import graph_svg
from transmodal.video.graphs import Graph, Scene
from transmodal.video.lessons import identity
from transmodal.video.system import VideoGenerator
from transmodal.video.videos import Video
from transmodal.video.windows import Window

_PIXELS_AT_A_TIME = 1 << 18
_SHOWN, _SHOWN_LONG, _SHOWN_SIZE = 10, 4, 192
_MEANINGS = {
    "relation_accuracy": "Right objects in the right relation, generated video",
    "real_relation_accuracy": "The same, real video",
    "shuffled_relation_accuracy": "The same, video generated from another graph",
    "swapped_relation_accuracy": "The same, from the same objects in other relations",
    "retrieval_top1": "Graph to real clip, best of {}",
    "long_relation_accuracy_before": "Long video: the first graph holds just before the change",
    "long_relation_accuracy_after": "Long video: the second graph holds in the last clip",
    "long_identity": "Long video: frames that show every object, each once",
}


def generated(system: VideoGenerator, graphs: Sequence[Graph], frames: int) -> list[Pixels]:
    """Each chunk of all the videos."""
    count = max(1, _PIXELS_AT_A_TIME // (system.clip.frames * system.clip.size**2))
    batches = [
        list(
            system.chunks(
                [replace(each, boxes={}) for each in graphs[at : at + count]], frames, seed=at
            )
        )
        for at in progress(range(0, len(graphs), count), "generating")
    ]
    return list(map(np.concatenate, zip(*batches, strict=True)))


def _adherence(clips: Sequence[Pixels] | Pixels, graphs: Sequence[Graph]) -> Score:
    return percent(list(map(detector.adherence, clips, graphs, strict=True)))


def _with_other_relations(graph: Graph, known: Sequence[str]) -> Graph:
    def other(relation: str) -> str:
        return known[(known.index(relation) + len(known) // 2) % len(known)]

    scene = graph.scenes[0]
    triplets = tuple((a, other(relation), b) for a, relation, b in scene.triplets)
    return replace(graph, scenes=(replace(scene, triplets=triplets),))


def _controls(
    system: VideoGenerator, graphs: list[Graph], real: list[Pixels], made: Pixels
) -> dict[str, Score]:
    others = [_with_other_relations(each, system.about.vocabulary.relations) for each in graphs]
    return {
        "relation_accuracy": _adherence(made, graphs),
        "real_relation_accuracy": _adherence(real, graphs),
        "shuffled_relation_accuracy": _adherence(np.roll(made, 1, axis=0), graphs),
        "swapped_relation_accuracy": _adherence(
            generated(system, others, made.shape[1])[0], graphs
        ),
    }


def _following(videos: Pixels, graphs: Sequence[Graph], frames: int) -> dict[str, Score]:
    before, after, kept = [], [], []
    for video, graph in zip(videos, graphs, strict=True):
        found, (first, second) = np.stack(detector.tracks(video, graph.objects)), graph.scenes
        before.append(
            detector.obeyed(list(found[:, second.frame - frames : second.frame]), first.triplets)
        )
        after.append(detector.obeyed(list(found[:, -frames:]), second.triplets))
        kept.append([bool(np.isfinite(each).all()) for each in found.transpose(1, 0, 2)])
    names = ("long_relation_accuracy_before", "long_relation_accuracy_after", "long_identity")
    return dict(zip(names, (percent(before), percent(after), percent(kept)), strict=True))


def _film(frames: Pixels, system: VideoGenerator) -> Film:
    return Film(enlarged(frames, max(1, _SHOWN_SIZE // system.clip.size)), rate=system.clip.rate)


def _picture(graph: Graph, scene: Scene) -> Picture:
    return Picture(
        graph_svg(graph, scene), f"From frame {scene.frame}" if scene.frame else "", "image/svg+xml"
    )


def write_report(
    experiment: Experiment,
    name: str,
    corpus: Any,
    videos: Sequence[Video],
    settings: Evaluation,
    losses: Losses,
) -> None:
    system, folder = load(experiment.folder / "model"), experiment.folder
    tested = [each for each in videos if each.split == settings.split][: settings.clips]
    graphs, frames = [each.graph for each in tested], system.clip.frames
    real, made = (
        [each.frames()[:frames].copy() for each in tested],
        generated(system, graphs, frames)[0],
    )
    vectors = system.clip_vectors(real)
    identities = [identity(Window.of(each, system.about.vocabulary, 0, frames)) for each in graphs]
    hits = metrics.retrieved(system.graph_vectors(graphs), vectors, identities)
    scores = {"retrieval_top1": percent([[each] for each in hits])}
    values = {"frechet_sgclip": metrics.frechet_distance(vectors, system.clip_vectors(made))}
    if settings.i3d:
        i3d = metrics.I3d(Path(settings.i3d))
        values["fvd"] = metrics.frechet_distance(i3d(real), i3d(made))
    has_detector, long_graphs = hasattr(corpus, "changing_graph"), graphs[: settings.long_videos]
    if has_detector:
        rng, change = np.random.default_rng(0), settings.long_frames // 2
        long_graphs = [
            corpus.changing_graph(rng, settings.split, change) for _ in range(settings.long_videos)
        ]
    chunks = generated(system, long_graphs, settings.long_frames)
    long, values["long_seam_ratio"] = np.concatenate(chunks, axis=1), metrics.seam_ratio(chunks)
    if has_detector:
        scores = (
            _controls(system, graphs, real, made) | scores | _following(long, long_graphs, frames)
        )

    report = Report(name)
    report.paragraph(
        f"{corpus.provenance} These are {len(tested)} {settings.split} graphs, given without boxes."
    )
    among = min(metrics.CANDIDATES, len(tested))
    report.table(
        ["Measure", "Percent (95% interval)"],
        [(_MEANINGS[key].format(among), with_interval(each)) for key, each in scores.items()],
    )
    report.table(["Measure", "Value"], [(key, f"{each:.3f}") for key, each in values.items()])
    report.heading("Clips")
    report.table(
        ["Graph", "Generated", "Real"],
        [
            (_picture(graph, graph.scenes[0]), _film(own, system), _film(true, system))
            for graph, own, true in zip(graphs[:_SHOWN], made, real, strict=False)
        ],
    )
    report.heading(f"Long videos of {settings.long_frames} frames")
    report.table(
        ["Generated", "Graph", "Later graph"],
        [
            (_film(own, system), *(_picture(graph, each) for each in graph.scenes[:2]))
            for graph, own in zip(long_graphs[:_SHOWN_LONG], long, strict=False)
        ],
    )
    add_losses(report, folder / "plots", losses)
    report.write(folder / "report.html")
    results = {key: value for each in scores.items() for key, value in with_bounds(*each).items()}
    results |= {key: round(each, 4) for key, each in values.items()}
    write_json(folder / "results.json", results | {"minutes": round(experiment.minutes(), 1)})
