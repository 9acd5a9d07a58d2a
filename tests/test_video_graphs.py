"""Graph files, the corpora that list graphs, and the measures of videos."""

import json
import os
import pickle

import numpy as np
import pytest
import scipy.linalg
import torch

from transmodal import InputError
from transmodal.local.action_genome import ActionGenome
from transmodal.local.moving_shapes import RELATIONS, MovingShapes
from transmodal.pickles import read_data
from transmodal.pictures import write_mp4
from transmodal.shapes import render
from transmodal.video import detector, metrics
from transmodal.video.graphs import Scene, read_graph
from transmodal.video.settings import ClipShape
from transmodal.video.vocabulary import Vocabulary
from transmodal.video.windows import Window

STORY = {
    "objects": {"ball": "red circle", "box": "Blue_Square"},
    "triplets": [["ball", "left_of", "BOX"]],
    "boxes": {"ball": [0, 0, 0.2, 0.2]},
    "keyframes": [
        {"frame": 6, "visible": ["ball"]},
        {"frame": 2, "triplets": [["box", "Above", "ball"]]},
        {"frame": 4, "boxes": {"ball": [0.4, 0, 0.6, 0.2]}},
    ],
}


def test_keyframes_last_until_the_next_and_boxes_move_between_them():
    graph = read_graph(STORY)
    assert graph.objects == ("red circle", "blue square")
    assert graph.scenes == (
        Scene(0, ((0, "left of", 1),), (0, 1)),
        Scene(2, ((1, "above", 0),), (0, 1)),
        Scene(6, (), (0,)),
    )
    window = Window.of(graph, Vocabulary.of([graph]), 1, 6)
    assert window.relations[:, 1, 0, 0].tolist() == [False, True, True, True, True, False]
    np.testing.assert_allclose(window.boxes[:, 0, 0], [0.1, 0.2, 0.3, 0.4, np.nan, np.nan])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_objects_need_no_list_and_the_encoding_does_not_matter(tmp_path, encoding):
    (tmp_path / "g.json").write_text('{"Triplets":\r\n[["Red Circle", "above", "cup"]]}', encoding)
    assert read_graph(tmp_path / "g.json").objects == ("red circle", "cup")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{'a': 1}", "not valid JSON"),
        ("[" * 10**5, "not valid JSON"),
        ("[]", "expected"),
        ("{}", "has 0 objects"),
        ('{"triplet": []}', "triplet: unknown key"),
        ('{"triplets": [["a", "above"]]}', "triplets.0"),
        ('{"objects": {"a": "cup", "a": "dish"}}', "'a' twice"),
        ('{"objects": ["cup", "Cup"]}', "names an object twice"),
        ('{"objects": ["a"], "triplets": [["a", "above", "b"]]}', "'b' is not among"),
        ('{"boxes": {"a": [10, 10, 20, 20]}}', "from 0 to 1"),
        ('{"objects": ["a"], "keyframes": [{"frame": 3}, {"frame": 3}]}', "two keyframes"),
        ('{"triplets": [["a", "above", "b"]], "visible": ["a"]}', "not visible"),
        (json.dumps({"objects": list(map(str, range(33)))}), "1 to 32"),
    ],
    ids=lambda each: each[:20],
)
def test_a_bad_graph_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "g.json").write_text(text)
    with pytest.raises(InputError, match=rf"g\.json: .*{cause}"):
        read_graph(tmp_path / "g.json")


def test_an_unknown_word_gets_the_nearest_known_ones():
    vocabulary = Vocabulary(["blue", "circle", "red", "square", "triangle"], list(RELATIONS))
    with pytest.raises(InputError, match="unknown word 'cirle'; nearest: circle, "):
        vocabulary.check(read_graph({"objects": ["red cirle"]}))
    with pytest.raises(InputError, match="unknown relation 'left'; nearest: left of, "):
        vocabulary.check(read_graph({"triplets": [["red", "left", "blue"]]}))


@pytest.fixture(scope="module")
def shapes():
    options = MovingShapes.Options(clips=600, changing_videos=60, test_clips=60)
    return list(MovingShapes(None, options).videos(ClipShape()))


def test_no_test_triplet_nor_its_mirror_image_is_trained_on(shapes):
    mirrored = {"left of": "right of", "right of": "left of", "above": "below", "below": "above"}
    named = {"train": set(), "valid": set(), "test": set()}
    for video in shapes:
        for a, relation, b in (each for scene in video.graph.scenes for each in scene.triplets):
            first, second = video.graph.objects[a], video.graph.objects[b]
            named[video.split].add((first, relation, second))
            if relation in mirrored:
                named[video.split].add((second, mirrored[relation], first))
    assert not named["test"] & (named["train"] | named["valid"])
    assert {each[1] for each in named["test"]} == set(RELATIONS)


def test_the_detector_reads_real_clips_and_rejects_wrong_ones(shapes):
    for video in (each for each in shapes if each.split == "test"):
        frames, graph = video.frames(), video.graph
        assert all(detector.adherence(frames, graph))
        assert not any(detector.adherence(frames[::-1, :, ::-1].transpose(0, 2, 1, 3), graph))
        for a, relation, b in graph.scenes[0].triplets:
            found = detector.tracks(frames, graph.objects)
            rivals = detector.DIRECTIONS if relation in detector.DIRECTIONS else detector.MOTIONS
            assert [each for each in rivals if detector.holds(found[a], each, found[b])] == [
                relation
            ]


def test_the_detector_needs_the_right_shape_once_in_every_frame():
    boxes = np.tile(
        np.float32([[0.05, 0.4, 0.3, 0.65], [0.7, 0.4, 0.95, 0.65], [0.4, 0, 0.65, 0.25]]),
        (8, 1, 1),
    )
    graph = read_graph({"triplets": [["red circle", "left of", "blue triangle"]]})
    right = render(graph.objects, boxes[:, :2], 20, 32)
    assert detector.adherence(right, graph) == [True]
    for wrong in (
        render(["red square", "blue triangle"], boxes[:, :2], 20, 32),
        render([*graph.objects, "red circle"], boxes, 20, 32),
        np.concatenate([right, np.zeros_like(right[:1])]),
    ):
        assert detector.adherence(wrong, graph) == [False]


def test_the_frechet_distance_equals_the_textbook_formula():
    first, second = torch.randn(50, 6), 2 * torch.randn(70, 6) + 1
    a, b = (np.cov(each.T) for each in (first, second))
    means = float((first.mean(0) - second.mean(0)).square().sum())
    expected = means + np.trace(a + b - 2 * scipy.linalg.sqrtm(a @ b).real)
    assert metrics.frechet_distance(first, second) == pytest.approx(expected, rel=1e-4)


def test_retrieval_counts_an_identical_graphs_clip_and_seams_are_found():
    vectors = torch.eye(4)
    assert metrics.retrieved(vectors, vectors[[1, 0, 3, 2]], [5, 5, 6, 7]) == [
        True,
        True,
        False,
        False,
    ]
    levels = np.uint8([0, 1, 2, 7, 8, 9]).reshape(1, 6, 1, 1, 1)
    assert metrics.seam_ratio([levels[:, :3], levels[:, 3:]]) == 5


def write_action_genome(folder, count=6):
    """Upright and lying videos of 24 frames a second, in which a bright chair is annotated."""
    objects, people = {}, {}
    for name in ("videos", "annotations"):
        (folder / name).mkdir(parents=True)
    for index in range(count):
        width, height = (96, 54) if index % 2 else (54, 96)
        frames = np.zeros((72, height, width, 3), np.uint8)
        frames[24:, height // 2 :, : width // 2] = 255
        with (folder / "videos" / f"V{index}.mp4").open("wb") as file:
            write_mp4(file, frames, 24)
        for number in (10, 25, 37, 61):
            key, metadata = (
                f"V{index}.mp4/{number:06}.png",
                {"set": "test" if index < 2 else "train"},
            )
            chair = {
                "class": "chair", "bbox": (0.0, height / 2, width / 2, height / 2), "visible": True,
                "attention_relationship": ["not_looking_at"], "spatial_relationship": ["beneath"],
                "contacting_relationship": ["sitting_on"], "metadata": metadata,
            }  # fmt: skip
            cup = dict.fromkeys(chair) | {
                "class": "cup/glass/bottle",
                "visible": number == 37,
                "metadata": metadata,
            }
            objects[key] = [chair, cup]
            corners = np.float32(
                [[width / 4, height / 4, width / 2, height]][: number > 10]
            ).reshape(-1, 4)
            people[key] = {
                "bbox": corners,
                "bbox_size": (width, height),
                "bbox_score": np.float32(0.9),
            }
    for name, values in (("object_bbox_and_relationship", objects), ("person_bbox", people)):
        (folder / "annotations" / f"{name}.pkl").write_bytes(pickle.dumps(values, 3))
    return folder


def test_action_genomes_boxes_edges_and_frame_numbers(tmp_path):
    videos = list(ActionGenome(write_action_genome(tmp_path, 3), None).videos(ClipShape()))
    assert [each.split for each in videos] == ["test", "test", "train"]
    for video in videos:
        graph = video.graph
        assert graph.objects == ("person", "chair", "cup/glass/bottle")
        assert [(each.frame, each.visible) for each in graph.scenes] == [
            (0, (0, 1)),
            (4, (0, 1, 2)),
            (12, (0, 1)),
        ]
        assert graph.scenes[0].triplets == (
            (0, "not looking at", 1),
            (1, "beneath", 0),
            (0, "sitting on", 1),
        )
        assert (graph.boxes[0][0], graph.boxes[1][0]) == ((0.25, 0.25, 0.5, 1), (0, 0.5, 0.5, 1))
        frames = video.frames()
        assert len(frames) == 13 and frames[0, 18:, :14].min() > 200 and frames[0, :14].max() < 50


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_arrays_are_read_and_nothing_is_run(tmp_path, protocol):
    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    arrays = [np.arange(6, dtype=">f4").reshape(2, 3).T, np.zeros((0, 4)), np.int64(3)]
    (path := tmp_path / "a.pkl").write_bytes(pickle.dumps({"a": arrays}, protocol))
    assert all(map(np.array_equal, read_data(path)["a"], arrays, strict=True))
    for refused in (Hostile(), np.array([{}], object)):
        path.write_bytes(pickle.dumps(refused, protocol))
        with pytest.raises(InputError, match=r"a\.pkl"):
            read_data(path)
    assert not (tmp_path / "ran").exists()
