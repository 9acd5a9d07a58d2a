"""COMET through its real library, on a small checkpoint with random weights."""

import json
import subprocess

import pytest
import torch

from tests.helpers import cli
from transmodal.scoring.comet import comet_python

TEXTS = {
    "src": ["고양이가 앉았다", "개가 뛰었다", "비가 온다"],
    "hyp": ["the cat sat", "a dog sat", ""],
    "ref": ["the cat sat", "the dog ran", "it rains"],
}
BUILD = """
import functools, json, pathlib, sys, pytorch_lightning, tokenizers, torch, transformers
functools._HashedSeq = tuple
from comet.models import RegressionMetric

folder, texts = pathlib.Path(sys.argv[1]), json.loads(sys.argv[2])
words = ["<s>", "<pad>", "</s>", "<unk>", *sorted({*" ".join(sum(texts.values(), [])).split()})]
core = tokenizers.Tokenizer(tokenizers.models.WordLevel(dict(zip(words, range(99))), "<unk>"))
core.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
core.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
transformers.XLMRobertaTokenizerFast(tokenizer_object=core).save_pretrained(folder / "encoder")
transformers.XLMRobertaConfig(99, 16, 2, 2, 32).save_pretrained(folder / "encoder")
torch.manual_seed(0)
model = RegressionMetric(
    pretrained_model=str(folder / "encoder"), hidden_sizes=[8], load_pretrained_weights=False
)
(folder / "checkpoints").mkdir()
(folder / "hparams.yaml").write_text("class_identifier: regression_metric")
state = {"state_dict": model.state_dict(), "hyper_parameters": dict(model.hparams)}
state["pytorch-lightning_version"] = pytorch_lightning.__version__
torch.save(state, folder / "checkpoints" / "model.ckpt")
samples = [dict(zip(("src", "mt", "ref"), row)) for row in zip(*texts.values())]
(folder / "expected").write_text(str(model.predict(samples, gpus=0).system_score))
"""


class Opens:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comet")
    subprocess.run([comet_python(), "-I", "-c", BUILD, folder, json.dumps(TEXTS)], check=True)
    for name, texts in TEXTS.items():
        (folder / name).write_text("".join(f"{id} {text}\n" for id, text in enumerate(texts)))
    return folder


def score(capsys, folder, model, *words):
    files = ["--ref", folder / "ref", "--hyp", folder / "hyp"]
    status, printed, errors = cli(capsys, "score", "comet", *files, "--model", model, *words)
    return errors[0] if status else json.loads(printed)["score"]


def test_the_score_is_the_librarys_and_depends_on_the_source(folder, capsys):
    expected = pytest.approx(float((folder / "expected").read_text()), abs=1e-5)
    assert score(capsys, folder, folder, "--json", "--src", folder / "src") == expected
    assert score(capsys, folder, folder, "--json", "--src", folder / "ref") != expected
    assert "give --src" in score(capsys, folder, folder)


def test_code_in_a_checkpoint_is_not_run(folder, tmp_path, capsys):
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "hparams.yaml").write_text("class_identifier: regression_metric")
    torch.save({"state_dict": Opens(tmp_path / "ran")}, tmp_path / "checkpoints" / "model.ckpt")
    assert "cannot load it" in score(capsys, folder, tmp_path, "--src", folder / "src")
    assert not (tmp_path / "ran").exists()
