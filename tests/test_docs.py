"""The manual's commands and Python, run in order on tiny models; and its links."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from PIL import Image
from speech_peers import fairseq_vocoder

import transmodal
from tests import test_import, test_lip_import
from tests.helpers import cli, encode, fairseq, speak
from tests.source_tree import ROOT
from transmodal.cli import build_parser
from transmodal.media import write_wav
from transmodal.speech import cascade
from transmodal.voices import ENGLISH_VOICE, load_voice
from transmodal.water.service.database import Database
from transmodal.water.service.messages import Message
from transmodal.water.tables.writing import write_series

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXPERIMENTS = {
    "exp/phrases/s2st/mini": "s2st",
    "exp/mine": "s2st",
    "exp/hubert": "hubert",
    "exp/grid/lipread/mini": "lipread",
    "exp/grid/clusters/mini": "clusters",
    "exp/shapes/video/mini": "video",
    "exp/shapes/chain/mini": "chain",
}
# These need a checkout, a server, a plugin or a large download, and have tests of their own.
NOT_RUN = ("tests/run.sh", ". ./path.sh", "pip install", "make -C")
ONLY_PARSED = ("demo", "water serve", "score comet", "score speaker")
ABSENT_CORPORA = ("GRID", "30h_data", "FOLDER", "LibriSpeech")


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def _write_checkpoints(folder):
    test_import.write_units(folder, speak("the quick brown fox"), encoder_layers=11)
    test_import.write_translator(folder, "utut")
    fairseq_vocoder(folder / "g_00500000", **test_import.VOCODER)
    torch.save(test_lip_import.published_reader()[1], folder / "vsr_trlrs3_base.pth")
    (folder / "unigram5000_units.txt").write_text("<unk> 1\n▁A 2\nB 3\nC 4\n")
    for old, new in (("hubert.pt", "mhubert.pt"), ("train.km", "km1000.bin")):
        (folder / old).rename(folder / new)
    (folder / "translator.pt").rename(folder / "utut.pt")


@pytest.fixture(scope="module")
def desk(tmp_path_factory, survivors, colours, colour_clips, plant):
    """The files that the manual speaks of."""
    folder, said = tmp_path_factory.mktemp("desk"), load_voice(ENGLISH_VOICE).speak("Good morning.")
    for name in ("a.wav", "me.wav", "talk.wav", "clips/a.wav", "heard/a.wav"):
        write_wav(folder / name, [said])
    for name in ("korean", "pictures"):
        (folder / name).mkdir()
    for name, codec in (("talk.m4a", "aac"), ("korean.m4a", "aac"), ("korean/a.flac", "flac")):
        encode(folder / name, said, codec, 44_100)
    for name in ("text", "system-a.txt", "system-b.txt"):
        (folder / name).write_text("a Good morning.\n")
    for name in ("clip.mp4", "talk.mov", "a.mp4", "b.mp4"):
        shutil.copy(colour_clips.with_name("c0.mkv"), folder / name)
    for name in ("picture.png", "pictures/a.jpg"):
        Image.effect_noise((64, 64), 50).save(folder / name)
    write_series(folder / "plant.csv", plant[: 3 * 288])
    write_series(folder / "new.csv", plant[-400:])
    with Database.open(folder / "water.sqlite", create=True) as database, database.connection:
        database.add_reading("a", Message.model_validate({"time": 2e9, "values": {"pH": 7}}), 0)
    for name in ("my", "spanish"):
        (folder / name).symlink_to(colours.parent)
    for name, recipe in EXPERIMENTS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(survivors[recipe])
    _write_checkpoints(folder)
    return folder


def _run_recipe(words, capsys):
    status, printed, errors = cli(capsys, *words, "--dry-run")
    absent = [each for each in words if each in ABSENT_CORPORA]
    assert absent[0] in errors[0] if absent else status == 0 and "stage 1" in printed, errors


def _run_line(line, model, capsys):
    line = re.sub(r"^\./run\.sh", "egs/phrases/s2st/run.sh", line)
    assert not line.startswith("egs/") or (ROOT / line.split()[0]).exists()
    line = re.sub(r"^egs/(\S+)/run\.sh", r"transmodal run \1", line)
    program, *words = shlex.split(line.replace("--model M", f"--model {model}"), comments=True)
    words = [
        each for word in words for each in (map(str, Path().glob(word)) if "*" in word else [word])
    ]
    if program == "echo":
        subprocess.run(["sh", "-c", line], check=True)
    elif program.startswith("fairseq-"):
        words = [str(Path.cwd() / each) if each.startswith("exp/") else each for each in words]
        brief = {"1000": "2", "plugins": ROOT / "plugins"}
        done = fairseq(program.removeprefix("fairseq-"), *(brief.get(each, each) for each in words))
        assert done.returncode == 0, done.stdout
    elif words[0] == "run":
        _run_recipe(words, capsys)
    elif " ".join(words).startswith(ONLY_PARSED):
        build_parser().parse_args(words)
    else:
        status, _, errors = cli(capsys, *words, *["--trials", "1"] * ("fit" in words))
        assert (program, status) == ("transmodal", 0), (line, errors)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.stem)
def test_a_pages_examples_run(page, desk, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk", symlinks=True))
    monkeypatch.setattr(cascade, "_WHISPER", "openai/whisper-tiny")
    model = f"exp/{'shapes/chain' if page.stem == 'chain' else 'phrases/s2st'}/mini/model"
    for language, code in blocks(page):
        if language == "python":
            exec(code, {"transmodal": transmodal})
            continue
        for line in code.replace("\\\n", "").splitlines():
            if not line.startswith(NOT_RUN) and "exp/lab" not in line:
                _run_line(line, model, capsys)


def _anchors(page):
    names = [
        re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        for heading in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    ]
    return {*names, *(f"{name}-{at}" for name in names for at in range(1, names.count(name)))}


def test_every_link_leads_somewhere():
    for page in [*PAGES, *(ROOT / "egs").rglob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in _anchors(target)), (page, name)
