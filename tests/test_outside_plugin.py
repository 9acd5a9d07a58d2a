"""The worked example of docs/extending.md, installed as its users would install it."""

import json
import os
import shutil
import subprocess
import sys

from tests.helpers import COLOURS, SCRIPTS, speak
from tests.source_tree import ROOT
from transmodal.media import read_audio, write_wav


def test_a_package_adds_a_corpus_a_vocoder_and_a_criterion(tmp_path):
    def run(*words):
        variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output(words, cwd=tmp_path, env=variables, text=True)

    shutil.copytree(ROOT / "examples" / "plugin", tmp_path / "plugin")
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--target", "site"]
    run(sys.executable, "-m", "pip", "install", *options, "./plugin")
    for voice in ("en-us", "en-us+f3"):
        for word in COLOURS["en"]:
            write_wav(tmp_path / "lab" / voice / f"{word}.wav", [speak(f"{word} {word}", voice)])
    transmodal = SCRIPTS / "transmodal"
    assert "griffin-lim" in run(transmodal, "list")
    words = (
        "run folders/vocoder --corpus lab --exp exp --config tiny --set vocoder.kind=griffin-lim"
    )
    run(transmodal, *words.split())
    logged = (tmp_path / "exp" / "vocoder" / "train.log").read_text().splitlines()
    levels = [
        float(json.loads(line.rpartition("| ")[2])["loss_level"])
        for line in logged
        if "train_inner" in line
    ]
    assert levels[-1] < 0.7 * levels[0]
    inputs = ["lab/en-us/red.wav", "lab/en-us/yellow.wav"]
    run(transmodal, "resynthesize", *inputs, "--model", "exp/model", "--out-dir", "out")
    red, yellow = (read_audio(tmp_path / "out" / f"{each}.wav") for each in ("red", "yellow"))
    assert red.any() and abs(red[:3000] - yellow[:3000]).max() > 0.1 * abs(red).max()
