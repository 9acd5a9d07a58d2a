import argparse
import itertools
import re
import shlex

import numpy as np
import pytest
import torch
from sklearn.metrics import homogeneity_score

import transmodal
from tests.helpers import COLOURS, cli, encode, fairseq, results_of, speak
from transmodal import InputError
from transmodal.local.grid import Grid
from transmodal.running import Run
from transmodal.units.agreement import Span, agreement, read_ctm

LEARNING = ["training={updates: 350, save_every: 350}", "split={valid: 0.15, test: 0.15}"]


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """Clips in GRID's layout, with half a second of silence that the alignments count."""
    root, words = tmp_path_factory.mktemp("grid"), {word: speak(word) for word in COLOURS["en"]}
    for folder in ("s1", "align"):
        (root / folder).mkdir()
    for index, phrase in enumerate(list(itertools.permutations(words, 3))[::2]):
        parts = [np.zeros(8000, np.float32), *(words[word] for word in phrase)]
        encode(root / "s1" / f"c{index}.mp4", np.concatenate(parts), "aac", 16000)
        ticks = np.cumsum([0, *map(len, parts)]) * 25 // 16
        rows = zip(ticks, ticks[1:], ["sil", *phrase], strict=False)
        lines = "".join(f"{start} {end} {word}\r\n" for start, end, word in rows)
        (root / "align" / f"c{index}.align").write_text(lines)
    return root


@pytest.fixture(scope="module")
def exp(tmp_path_factory, grid):
    exp = tmp_path_factory.mktemp("hubert") / "exp"
    return Run("grid/hubert", corpus=grid, exp=exp, config="tiny", overrides=LEARNING).start()


def test_it_learns_masked_frames_and_its_units_follow_the_words(exp):
    results = results_of(exp)
    assert results["masked_accuracy_1"] > results["most_frequent_1"] + 15
    assert results["nmi_mfcc"] > 40 and results["nmi"] > 10
    # The flag --random-crop would turn this off, and the model would learn the openings by heart.
    assert "'random_crop': True" in (exp / "round1/training/train.log").read_text()
    assert "Cluster purity" in (exp / "report.html").read_text()


def test_the_exported_encoder_is_the_model_that_fairseq_trained(exp):
    from fairseq.checkpoint_utils import load_model_ensemble_and_task
    from fairseq.data import Dictionary

    checkpoint = str(exp / "round2/training/checkpoint_last.pt")
    with torch.serialization.safe_globals([Dictionary, argparse.Namespace]):
        (model,), _, _ = load_model_ensemble_and_task([checkpoint])
    samples = speak("white and black")
    expected = model.eval().extract_features(torch.tensor(samples)[None], output_layer=2)[0][0]
    (found,) = transmodal.load(exp / "model").quantiser.features([samples])
    assert torch.allclose(found, expected, atol=1e-3)


def test_its_bundle_gives_another_recipe_its_units(exp, grid, tmp_path):
    options = {"config": "tiny", "overrides": ["speakers.encoder=voiceprint"], "stop_stage": 7}
    Run("grid/vocoder", corpus=grid, exp=tmp_path / "v", init=str(exp / "model"), **options).start()
    ours, theirs = (transmodal.load(each / "model") for each in (tmp_path / "v", exp))
    assert ours.quantiser.kind == theirs.quantiser.kind
    assert len(ours.resynthesize(speak("red"))) > 1000


def test_the_paper_config_takes_an_update(exp, grid, tmp_path, capsys):
    Run("grid/hubert", corpus=grid, exp=exp, config="paper", dry_run=True).start()
    commands = re.findall("^fairseq-train (.*)", capsys.readouterr().out, re.M)
    assert len(commands) == 3 and "--encoder-layers 12" in commands[0]
    brief = ["--max-update", 1, "--batch-size", 1, "--no-save", "--disable-validation"]
    done = fairseq("train", *shlex.split(commands[0]), *brief, "--save-dir", tmp_path)
    assert done.returncode == 0 and "num_updates: 1 >= max_update: 1" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--set", "codebook.layer=9"], "layers must be from 1 to 2"),
        (["--set", "rounds=[{layer: 1, units: 5, updates: 1}]"], "start with one on layer 0"),
        (["--set", "alignments=absent.ctm"], "absent.ctm: No such file"),
        (["--init", "model"], "takes no --init"),
    ],
)
def test_mistakes_fail_before_stage_one(grid, tmp_path, capsys, words, cause):
    start = ["run", "grid/hubert", "--config", "tiny", "--corpus", grid, "--exp", tmp_path / "exp"]
    assert cause in cli(capsys, *start, *words)[2][0] and not (tmp_path / "exp").exists()


def test_agreement_has_the_known_answers():
    labels, units = list("aaabbbcc"), [0, 0, 1, 1, 2, 2, 2, 3]
    expected = {"label_purity": 75, "cluster_purity": 62.5}
    nmi = 100 * homogeneity_score(labels, units)
    assert agreement(labels, units) == pytest.approx(expected | {"nmi": nmi})


def test_alignment_files_are_read_or_explained(tmp_path):
    (ctm := tmp_path / "a.ctm").write_text(";; made by hand\r\n\r\nu1\t1 0.5 0.25 말 0.9", "utf-16")
    assert read_ctm(ctm) == {"u1": [Span(0.5, 0.75, "말")]}
    ctm.write_text("u1 0.5 0.25 word")
    with pytest.raises(InputError, match="line 1 is not"):
        read_ctm(ctm)
    for speaker in ("s1", "s2"):
        (tmp_path / "align" / speaker).mkdir(parents=True)
        (tmp_path / "align" / speaker / "x.align").write_text(f"0 25000 {speaker}\n")
        (tmp_path / speaker).mkdir()
        (tmp_path / speaker / "x.MPG").touch()
    found = Grid(tmp_path, Grid.Options()).alignments()
    assert found == {"s1-x": [Span(0, 1, "s1")], "s2-x": [Span(0, 1, "s2")]}
    (tmp_path / "s1" / "y.mpg").touch()
    with pytest.raises(InputError, match=r"y.mpg: needs one y.align"):
        Grid(tmp_path, Grid.Options())
