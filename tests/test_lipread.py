import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import torch

import transmodal
from tests.helpers import cli, results_of
from tests.videos import REST_FRAMES, WORD_FRAMES, rest, say, write_video
from transmodal.bundle import Bundle, load_tensors
from transmodal.lips import alignment
from transmodal.lips.lessons import Lessons
from transmodal.lips.network import LipNetwork
from transmodal.lips.parts import start_from
from transmodal.lips.settings import LossWeights, Mix, ReaderShape
from transmodal.lips.store import MouthCorpus
from transmodal.lips.talking.store import Faces
from transmodal.nn.sequences import IGNORED
from transmodal.pickles import network_weights, read_checkpoint
from transmodal.running import Run
from transmodal.tokens import Tokens

LEARNING = [
    "model={width: 48, dropout: 0}",
    "training={updates: 500, learning_rate: 0.006, warmup: 20, save_every: 25}",
    "phases=[{updates: 0.6, learning_rate: 1, averaged: 1, mix: {clips: 5, excerpts: 5}}, "
    "{updates: 0.4, learning_rate: 0.5, averaged: 2, "
    "mix: {clips: 4, speed: 1, faces: 1, still: 1}}]",
    "talking_faces.count=200",
    "language_model.training={updates: 80, save_every: 40}",
]
SMALL = ReaderShape(32, 2, 48, 0, 64, 4, 3, 4, 2, 1, 1, 7, 1, 1)


@pytest.fixture(scope="module")
def learned(tmp_path_factory, colour_clips):
    """The corpus is given no alignments."""
    exp = tmp_path_factory.mktemp("lipread") / "exp"
    return Run("clips/lipread", 1, None, colour_clips, exp, "tiny", LEARNING, nj=1).start()


def test_it_learns_from_the_picture(learned):
    results = results_of(learned)
    assert results["cer"] < 10 and results["cer_no_lm"] < 10 and results["cer_lm_only"] > 45
    assert results["cer_low"] <= results["cer"] <= results["cer_high"]
    assert (learned / "report.html").read_text().count("<video") == 12
    log = (learned / "full/phase1/train.log").read_text().splitlines()
    points = [json.loads(line[line.index("{") :]) for line in log if "| valid | {" in line]
    for term in ("character_ctc", "character_attention", "phoneme_ctc", "phoneme_attention"):
        assert float(points[-1][f"valid_loss_{term}"]) < 0.8 * float(
            points[0][f"valid_loss_{term}"]
        )


def test_the_language_model_learns_to_spell(learned):
    reader = transmodal.load(learned / "model")
    with torch.no_grad():
        right, wrong = (
            reader.language_model.losses(torch.tensor([reader.tokens.ids(text)]))["text"]
            for text in ("gold tan blue", "dlog nat eulb")
        )
    assert 2 * right < wrong


def test_talking_faces_say_new_sentences_but_no_held_out_one(learned):
    corpus = MouthCorpus(learned / "mouths")
    faces, said = Faces(learned / "faces", corpus), {clip.text: clip.split for clip in corpus.clips}
    assert {said.get(text, "new") for text in faces.texts} == {"train", "new"}
    for item, text in list(enumerate(faces.texts))[:20]:
        opened = (faces.frames(item) < 90).sum(axis=(1, 2))
        widest = max(
            (np.array(say([word])[0]) < 90).sum(axis=(1, 2)).max() for word in text.split()
        )
        assert opened.max() >= 0.8 * widest


@pytest.mark.parametrize("listens", [True, False])
def test_words_are_aligned_by_sound_or_by_lips(learned, monkeypatch, listens):
    monkeypatch.setattr(alignment, "has_sound", lambda path: listens)
    corpus = MouthCorpus(learned / "mouths")
    clips = alignment.aligned_clips(corpus, lambda text: [(word, word) for word in text.split()])
    found = 25 * np.array([[word[:2] for word in clips[i].words] for i in corpus.select("train")])
    true = REST_FRAMES + WORD_FRAMES * np.array([[0, 1], [1, 2], [2, 3]])
    assert np.abs(found - true).mean() < 1.5


def test_a_phase_ends_on_the_mean_of_its_last_checkpoints(learned):
    folder, name = learned / "full/phase2", "characters.ctc.weight"
    last = [network_weights(read_checkpoint(p))[name] for p in folder.glob("checkpoint_*_*.pt")]
    assert len(last) == 2 and not torch.allclose(*last)
    assert torch.allclose(
        load_tensors(folder / "weights.safetensors")[0][name], sum(last) / 2, atol=1e-6
    )


def test_the_command_reads_each_clip_and_reports_bad_ones(learned, tmp_path, capsys):
    moved = shutil.copytree(learned / "model", tmp_path / "moved")
    first = write_video(tmp_path / "first.mp4", say(["tan", "red", "gold"])[0])
    doubled = np.repeat(say(["blue", "pink", "red"])[0], 2, axis=0)
    second = write_video(tmp_path / "둘 째.mov", doubled, rate=50)
    wall = write_video(tmp_path / "wall.mp4", np.full((5, 64, 64), 90, np.uint8))
    status, out, errors = cli(capsys, "lipread", first, wall, second, "--model", moved)
    assert (status, out) == (1, "first\ttan red gold\n둘 째\tblue pink red\n")
    assert len(errors) == 1 and "wall.mp4: no face found" in errors[0]
    for fusion in ("rover", "score"):
        models = ["--model", moved] * 2
        assert (
            cli(capsys, "lipread", first, *models, "--fusion", fusion)[1] == "first\ttan red gold\n"
        )
    # As a program of its own, which kills its workers and shows whatever they leave behind.
    command = ["transmodal", "lipread", *[wall] * 6, "--model", moved, "--beam", "0"]
    (error,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert "beam must be" in error


def test_a_long_video_becomes_timed_subtitles(learned, tmp_path, capsys):
    sentences = [["red", "tan", "blue"], ["gold", "pink", "tan"], ["blue", "red", "pink"]]
    frames, starts = [], []
    for pause, words in zip((70, 13, 31), sentences, strict=True):
        frames += rest(pause)[0]
        starts.append((len(frames) + REST_FRAMES) / 25)
        frames += say(words)[0]
    path = write_video(tmp_path / "talk.mp4", frames)
    cues = transmodal.load(learned / "model").subtitles(path)
    assert [cue.text.split() for cue in cues] == sentences
    for cue, start in zip(cues, starts, strict=True):
        assert abs(cue.start - start) < 0.4 and abs(cue.end - start - 3 * WORD_FRAMES / 25) < 0.4
    command = ["lipread", path, "--model", learned / "model", "--srt", tmp_path]
    assert cli(capsys, *command)[0] == 0
    written = (tmp_path / "talk.srt").read_text()
    assert re.fullmatch(r"(\d\n[\d:,]{12} --> [\d:,]{12}\n[a-z ]+\n\n){3}", written)
    assert "already exists" in cli(capsys, *command)[2][0]


def test_fine_tuning_keeps_the_weights_of_shared_tokens(learned):
    old, tokens = transmodal.load(learned / "model"), Tokens(["z", "r"])
    new = LipNetwork(old.network.shape, len(tokens))
    start_from(Bundle.open(learned / "model"), new, tokens)
    assert torch.equal(new.front.stem[0].weight, old.network.front.stem[0].weight)
    rows = old.network.characters.ctc.weight[[*old.tokens.ids("r"), -1]]
    assert torch.equal(new.characters.ctc.weight[3:], rows)


def test_the_table_with_pieces_and_alignments(learned, colour_clips, tmp_path):
    settings = [
        "table=true",
        "pieces=20",
        f"corpus.alignments={colour_clips.with_name('words.ctm')}",
        "phases=[{updates: 0.2, learning_rate: 1, averaged: 1, mix: {speed: 1, faces: 1}}]",
    ]
    init = str(learned / "model")
    exp = Run("clips/lipread", 1, None, colour_clips, tmp_path, "tiny", settings, init, 1).start()
    rows = ("base_no_lm", "faces_no_lm", "faces", "fusion_rover", "fusion_score")
    assert all(f"cer_{row}_high" in results_of(exp) for row in rows)
    assert "▁blue" in transmodal.load(exp / "model").tokens.symbols
    logs = [(exp / name / "phase1/train.log").read_text() for name in ("base", "faces")]
    assert ["loss_phoneme_ctc" in log for log in logs] == [False, True]
    lessons = Lessons(MouthCorpus(exp / "mouths"), None, "en", 0)
    short = lessons.plan(Mix(clips=1, excerpts=2, max_frames=9))
    assert {each.text for each in short} == {"red", "blue", "tan", "pink", "gold"}
    played = lessons.plan(Mix(clips=0, speed=1))
    assert {round((each.stop - each.start) / len(lessons.frames(each)), 1) for each in played} == {
        0.9,
        1.1,
    }


def test_the_loss_is_the_papers_weighted_sum():
    network = LipNetwork(SMALL, 9, 7).eval()
    tokens, phonemes = (
        torch.tensor([[2, 3, 4], [5, IGNORED, IGNORED]]),
        torch.tensor([[2, 2], [3, 4]]),
    )
    batch = torch.randint(255, (2, 8, 96, 96)), torch.tensor([8, 6]), tokens, phonemes

    def total(*weights):
        return sum(network.losses(*batch, LossWeights(*weights)).values()).item()

    attention, ctc = total(0, 1, 0, 0), total(0, 1, 0, 1)
    phoneme_attention, phoneme_ctc = (total(1, 1, m, 0) - attention for m in (0, 1))
    expected = 0.2 * (0.3 * phoneme_ctc + 0.7 * phoneme_attention) + 0.9 * (
        0.4 * ctc + 0.6 * attention
    )
    assert total(0.2, 0.9, 0.3, 0.4) == pytest.approx(expected, rel=1e-5)


def test_a_long_clip_is_encoded_as_if_at_once():
    network, mouths = LipNetwork(SMALL, 9, 7).eval(), torch.randint(255, (300, 96, 96))
    with torch.no_grad():
        whole = network.encoder(network.front(mouths[None], torch.ones(1, 300).bool()), None)[0]
        assert torch.allclose(network.encode(mouths), whole[0], atol=1e-4)


def test_the_paper_config_has_the_papers_sizes(colour_clips, tmp_path, capsys):
    words = ["--corpus", colour_clips, "--exp", tmp_path, "--config", "paper", "--dry-run"]
    status, out, _ = cli(capsys, "run", "clips/lipread", *words)
    assert status == 0 and out.count("--encoder-layers 12") == 4
    assert re.search("text_transformer --width 512 --heads 8 .* --layers 16", out)
    assert "lists no pairs" in cli(capsys, "run", "clips/s2st", *words)[2][0]
