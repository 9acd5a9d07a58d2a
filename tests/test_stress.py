"""Damaged bundles and media, a full disk, hostile files, and input past the limits."""

import json
import os
import resource
import shutil
import struct
import subprocess
import wave
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import openpyxl
import pytest
import torch
from PIL import Image

from tests.helpers import SCRIPTS, cli, fairseq, speak
from tests.videos import rest
from transmodal.media import write_wav
from transmodal.pictures import read_picture
from transmodal.running import Run
from transmodal.water.tables.writing import write_series

# By recipe, a command that uses its bundle, and the file that it reads.
COMMANDS = {
    "s2st": ("translate {} --to en --out-dir out", "a.wav"),
    "vocoder": ("resynthesize {} --out-dir out", "a.wav"),
    "lipread": ("lipread {}", "a.mkv"),
    "clusters": ("lipread {}", "a.mkv"),
    "video": ("video {} -o out/a.mp4", "a.json"),
    "chain": ("chain caption {}", "a.png"),
    "water": ("water predict {} -o out/a.csv", "a.csv"),
}
MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def inputs(tmp_path, monkeypatch, colour_clips, plant):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "a.wav", [speak("red green blue")])
    shutil.copy(colour_clips.with_name("c0.mkv"), "a.mkv")
    (tmp_path / "a.json").write_text('{"triplets": [["red circle", "above", "blue square"]]}')
    Image.effect_noise((64, 64), 50).save("a.png")
    write_series(tmp_path / "a.csv", plant[:400])
    return tmp_path


def use(capsys, recipe, model, given=None):
    words, usual = COMMANDS[recipe]
    shutil.rmtree("out", ignore_errors=True)
    return cli(capsys, *words.format(given or usual).split(), "--model", model)


def refuses(result, name):
    status, _, errors = result
    written = [each for _, _, names in os.walk("out") for each in names]
    return status == 1 and len(errors) == 1 and name in errors[0] and not written


@pytest.mark.parametrize("recipe", COMMANDS)
def test_each_damaged_file_of_a_bundle_is_named(survivors, inputs, capsys, recipe):
    model = shutil.copytree(survivors[recipe] / "model", inputs / "bundle")
    assert use(capsys, recipe, model)[0] == 0
    for path in [*model.rglob("*.json"), *model.rglob("*.safetensors")]:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        result = use(capsys, recipe, model)
        is_unused = path.name == "sgclip.safetensors" and result[0] == 0
        assert is_unused or refuses(result, path.name), (path, result)
        path.write_bytes(whole)
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(
        json.dumps({name: config[name] for name in list(config)[:2]})
    )
    assert refuses(use(capsys, recipe, model), "bundle")


@pytest.mark.parametrize("recipe", COMMANDS)
def test_cut_and_mislabelled_input_is_refused(survivors, inputs, capsys, recipe):
    model, usual = survivors[recipe] / "model", inputs / COMMANDS[recipe][1]
    bad = usual.with_stem("bad")
    other = (inputs / ("a.png" if recipe in ("s2st", "vocoder", "water") else "a.wav")).read_bytes()
    cut = usual.read_bytes()[: 20 if recipe == "water" else usual.stat().st_size // 2]
    for content in (b"", cut, other):
        bad.write_bytes(content)
        assert refuses(result := use(capsys, recipe, model, bad.name), bad.name), result


@pytest.mark.parametrize("recipe", ["s2st", "lipread", "chain"])
def test_media_under_a_wrong_suffix_are_read_by_their_content(survivors, inputs, capsys, recipe):
    model, usual = survivors[recipe] / "model", COMMANDS[recipe][1]
    expected = use(capsys, recipe, model)
    (inputs / usual).rename(wrong := {"a.wav": "a.mp3", "a.mkv": "a.mp4", "a.png": "a.jpg"}[usual])
    assert use(capsys, recipe, model, wrong) == expected and expected[0] == 0


def test_a_16_bit_picture_is_read_as_its_8_bit_copy(tmp_path):
    grey = np.arange(256, dtype=np.uint16).reshape(16, 16)
    Image.fromarray(257 * grey).save(tmp_path / "a.png")
    assert np.array_equal(read_picture(tmp_path / "a.png", 16)[:, :, 0], grey)


@contextmanager
def room_for(size):
    """Writes past it fail, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("recipe", ["s2st", "video", "water"])
def test_a_full_disk_is_told_and_leaves_no_partial_output(survivors, inputs, capsys, recipe):
    model = survivors[recipe] / "model"
    with room_for(1000):
        result = use(capsys, recipe, model)
    assert refuses(result, "out/a."), result


def test_a_recipe_continues_once_there_is_room(inputs, capsys):
    words = ["run", "shapes/chain", "--config", "tiny", "--exp", "exp", "--stop-stage", 1]
    with room_for(100_000):
        result = cli(capsys, *words)
    assert refuses(result, ".safetensors") and not list(inputs.rglob("*.partial")), result
    assert cli(capsys, *words)[0] == 0


class _Hostile:
    def __reduce__(self):
        return os.mkdir, (str(Path.cwd() / "ran"),)


def test_a_hostile_checkpoint_runs_nothing(survivors, inputs, capsys):
    exp = survivors["s2st"]
    torch.save({"model": _Hostile(), "cfg": _Hostile()}, inputs / "checkpoint_last.pt")
    (inputs / "units.txt").write_text("<unk> 1\na 2\n")
    for words in (
        "--hubert {0} --layer 1 --kmeans {0}",
        "--lip-reader {0} --units units.txt",
        "--avhubert {0}",
    ):
        result = cli(capsys, "import", *words.format("checkpoint_last.pt").split(), "-o", "out")
        assert refuses(result, "checkpoint_last.pt"), result
    options = "--task unit_translation --arch unit_transformer --optimizer adamw --batch-size 1"
    resumed = fairseq("train", exp / "units", *options.split(), "--save-dir", inputs)
    assert resumed.returncode and "Weights only load failed" in resumed.stdout
    assert not (inputs / "ran").exists()


def test_markup_in_a_transcript_stays_text_in_the_report(tmp_path):
    rows = []
    for index, word in enumerate(["red", "green", "blue", "tan", "pink", "gold", "grey", "black"]):
        write_wav(tmp_path / f"{index}.wav", [speak(word)])
        rows.append((f"u{index} {index}.wav", f"u{index} {word} {MARKUP}"))
    for name, lines in zip(("wav.scp", "text"), zip(*rows, strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(lines))
    brief = ["corpus.language=en", "vocoder.training.updates=2", "speakers.encoder=none"]
    exp = Run("kaldi/vocoder", 1, None, tmp_path, tmp_path / "exp", "tiny", brief).start()
    page = (exp / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page and MARKUP not in page


def _long_recording(path):
    """Sparse, so it takes no room."""
    size = 25 * 3600 * 8000
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
    header = bytearray(path.read_bytes())
    header[4:8], header[40:44] = struct.pack("<I", size + 36), struct.pack("<I", size)
    path.write_bytes(header)
    os.truncate(path, size + 44)


def _long_video(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 1, width=96, height=96)
        for moment in (0, 25 * 3600):
            frame = av.VideoFrame.from_ndarray(rest(1)[0][0].copy(), "gray")
            frame.pts = moment
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _huge_frames(path):
    Image.new("1", (9000, 9000)).save(path, "png")


def _big_graph(path):
    path.write_text(json.dumps({"objects": {str(each): "red circle" for each in range(50_000)}}))


def _big_table(path):
    path.touch()
    os.truncate(path, 10**10)


def _stray_cell(path):
    (book := openpyxl.Workbook()).active.append(["time", "pH"])
    book.active["XFD1048576"] = 1
    book.save(path)


@pytest.mark.parametrize(
    ("recipe", "name", "write", "cause"),
    [
        ("s2st", "long.wav", _long_recording, "over 24 hours"),
        ("lipread", "long.mkv", _long_video, "over 24 hours"),
        ("lipread", "huge.mkv", _huge_frames, "over 36 megapixels"),
        ("chain", "huge.png", _huge_frames, "over 80 megapixels"),
        ("video", "big.json", _big_graph, "1 to 32"),
        ("water", "big.csv", _big_table, "over 200 MB"),
        ("water", "stray.xlsx", _stray_cell, "million cells"),
    ],
)
def test_input_past_a_limit_is_refused_under_caps(survivors, tmp_path, recipe, name, write, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    write(tmp_path / name)
    words = [*COMMANDS[recipe][0].format(name).split(), "--model", survivors[recipe] / "model"]
    done = subprocess.run(
        [SCRIPTS / "transmodal", *words],
        cwd=tmp_path,
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    last = done.stderr.splitlines()[-1]
    assert done.returncode == 1 and name in last and cause in last, done.stderr
