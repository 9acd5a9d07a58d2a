import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.source_tree import ROOT
from tests.videos import portrait, write_video
from transmodal import InputError
from transmodal.lips.clips import Clip
from transmodal.lips.store import MouthCorpus, store_mouths
from transmodal.lips.talking import Script
from transmodal.lips.talking.resequencing import Resequencer
from transmodal.lips.talking.sadtalker import SadTalker
from transmodal.lips.talking.scripts import FaceSettings, write_scripts
from transmodal.lips.talking.store import Faces, store_faces
from transmodal.media import write_wav

# SadTalker's command line and its ways of ending. The portrait is held for as long as the speech.
STAND_IN = """
import argparse, os, sys, time, wave
parser = argparse.ArgumentParser()
for name in ("driven_audio", "source_image", "result_dir", "checkpoint_dir", "ending"):
    parser.add_argument("--" + name, required=name != "ending")
parser.add_argument("--still", action="store_true")
given = parser.parse_args()
name = os.path.join(given.result_dir, time.strftime("%Y_%m_%d_%H.%M.%S"))
os.makedirs(name)
if given.ending == "no face":
    print("Can't get the coeffs of the input")
    sys.exit()
if given.ending == "crash":
    raise RuntimeError("CUDA out of memory")
if given.ending == "hang":
    time.sleep(60)
if given.ending == "damaged":
    open(name + ".mp4", "w").write("half a file")
    sys.exit()
sys.path.insert(0, ROOT)
from PIL import Image
from tests.videos import write_video
frames = 2 if given.ending == "short" else wave.open(given.driven_audio).getnframes() // 640
write_video(name + ".mp4", [Image.open(given.source_image).convert("L")] * frames)
"""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("portraits")
    video = str(write_video(folder / "a b;c.mp4", [portrait()] * 6))
    words = (0.04, 0.12, "one"), (0.12, 0.2, "two")
    clips = [
        Clip("a", "train", video, "one two", "s", words),
        Clip("b", "test", video, "two one", "s"),
    ]
    store_mouths(clips, folder / "mouths", 30, 0, None, 1)
    return MouthCorpus(folder / "mouths")


def sadtalker(folder, corpus, ending="", timeout=60):
    (folder / "inference.py").write_text(STAND_IN.replace("ROOT", repr(str(ROOT))))
    arguments = ["--still", "--ending", ending]
    face = SadTalker(
        SadTalker.Options(str(folder), sys.executable, arguments=arguments, timeout=timeout)
    )
    face.study(corpus)
    return face


SCRIPT = Script("two two", ["two", "two"], 0, lambda: np.zeros(16000, np.float32))


def test_sadtalker_animates_the_speaker_with_each_recording(corpus, tmp_path):
    write_wav(tmp_path / "x.wav", [np.zeros(640 * 20, np.float32)])
    rows = "Audio,Text\nx.wav,Hello there!\nx.wav,Two one\nabsent.wav,lost\n"
    (tmp_path / "speech.csv").write_text(rows)
    settings = FaceSettings("sadtalker", {}, 9, str(tmp_path / "speech.csv"), "", "")
    scripts = write_scripts(corpus, settings, "en", 0)
    store_faces(sadtalker(tmp_path, corpus), scripts, tmp_path / "faces", 0)
    faces = Faces(tmp_path / "faces", corpus)
    assert (faces.texts, faces.lengths) == (["hello there", "lost"], [20, 0])
    assert np.corrcoef(faces.frames(0)[9].ravel(), corpus.frames(0)[0].ravel())[0, 1] > 0.9


def test_sentences_without_recordings_are_spoken(corpus, tmp_path):
    (tmp_path / "lines.txt").write_text("good morning\n\nand a much longer sentence than that\n")
    settings = FaceSettings("sadtalker", {}, 9, "", str(tmp_path / "lines.txt"), "")
    short, long = (script.speech() for script in write_scripts(corpus, settings, "en", 0))
    assert 5000 < len(short) < len(long) and short.std() > 0.01


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("no face", r"wrote no video \(Can't get the coeffs"),
        ("crash", "failed with status 1 .*out of memory"),
        ("hang", "did not end in 0.5 s"),
        ("damaged", "is not video"),
        ("short", "its video is not as long as the speech"),
    ],
)
def test_each_way_that_sadtalker_fails_is_told(corpus, tmp_path, ending, cause):
    face = sadtalker(tmp_path, corpus, ending, 0.5 if ending == "hang" else 60)
    with pytest.raises(InputError, match=f"SadTalker, given a: {cause}.*failed in a row"):
        store_faces(face, [SCRIPT], tmp_path / "faces", 0)


def test_a_missing_install_is_told_at_once(tmp_path):
    with pytest.raises(InputError, match=r"has no inference\.py"):
        SadTalker(SadTalker.Options(str(tmp_path), sys.executable))


def test_resequencing_puts_the_speakers_words_in_the_new_order(corpus):
    face, rng = Resequencer(Resequencer.Options()), np.random.default_rng(0)
    face.study(corpus)
    assert face.animate(replace(SCRIPT, words=["two", "one"]), rng) == [(0, 3, 5), (0, 1, 3)]
    with pytest.raises(InputError, match="no aligned take of 'three'"):
        face.animate(replace(SCRIPT, words=["three"]), rng)
