"""With a GPU: each recipe trains on it, and its bundle answers there as on the CPU."""

from functools import cache

import numpy as np
import pytest
import torch

import transmodal
from tests import helpers
from tests.survivors import RECIPES
from transmodal.local.plant import simulate
from transmodal.running import Run
from transmodal.water.tables.writing import write_series

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
# espeak never says a phrase the same way twice, and both devices must hear the same sound.
speak = cache(helpers.speak)


def _speech(system, clip):
    recording = system.units(speak("빨강 파랑 초록", "ko"))
    return [recording.segments[0].units, abs(system.speak(recording)).mean()]


def _translation(system, clip):
    return [*_speech(system, clip), len(system.translate(speak("빨강 파랑", "ko"), "en"))]


def _lips(system, clip):
    return [system.lipread(clip)]


def _video(system, clip):
    graph = {"triplets": [["red circle", "above", "blue square"]]}
    return [system.generate(graph, frames=12).mean(axis=(1, 2, 3))]


def _chain(system, clip):
    pictures = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
    assert system.say("a red ball").any()  # Its dropout differs between devices.
    scores = [score for _, score in system.retrieve("a red ball", list(pictures))]
    return [system.caption(pictures[0]), system.transcribe(speak("a red ball")), np.array(scores)]


ANSWERS = {
    "s2st": _translation,
    "vocoder": _speech,
    "diffnorm": _translation,
    "lipread": _lips,
    "clusters": _lips,
    "video": _video,
    "chain": _chain,
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_it_trains_on_a_gpu_and_answers_as_on_the_cpu(recipe, tmp_path, colour_clips):
    corpus, overrides = RECIPES[recipe]
    write_series(tmp_path / "plant.csv", simulate(20, seed=3))
    data = {"clips": colour_clips, "table": tmp_path / "plant.csv"}.get(corpus)
    exp = Run(f"{corpus}/{recipe}", 1, None, data, tmp_path / "exp", "tiny", overrides).start()
    assert all("CUDA enviroments" in log.read_text() for log in exp.rglob("train.log"))
    if recipe in ANSWERS:
        exact = {"precision": "fp32"} if corpus == "phrases" else {}
        systems = [transmodal.load(exp / "model", device=each, **exact) for each in ("cuda", "cpu")]
        answers = [ANSWERS[recipe](each, colour_clips.with_name("c0.mkv")) for each in systems]
        for found, expected in zip(*answers, strict=True):
            is_text = isinstance(expected, str)
            assert found == (expected if is_text else pytest.approx(expected, rel=0.02, abs=0.002))
