"""Each recipe survives `kill -9`, and each task trains on two gloo processes."""

import json
import re

import pytest

from tests.helpers import results_of
from tests.source_tree import ROOT
from tests.survivors import RECIPES
from transmodal import registry


def logs(exp):
    return [path.read_text() for path in exp.rglob("train.log")]


@pytest.mark.parametrize("recipe", registry.names("recipes"))
def test_killed_in_each_stage_it_finishes_and_keeps_its_work(survivors, recipe):
    exp = survivors[recipe]
    assert results_of(exp)["minutes"] >= 0 and "<html" in (exp / "report.html").read_text()
    assert all(
        each["done"] for each in json.loads((exp / "stages.json").read_text())["stages"].values()
    )
    started = [each for each in survivors.printed[recipe] if each.startswith("== stage")]
    begun = [each for each in started if "up to date" not in each]
    assert max(map(begun.count, begun)) == 2  # Once until its kill, and once to its end.
    resumed = [re.search(r"Loaded checkpoint .* @ [1-9]\d* updates", each) for each in logs(exp)]
    assert any(resumed) or recipe == "water"  # Its only checkpoint is its last.


def test_every_task_trains_on_two_processes(survivors):
    sources = "".join(path.read_text() for path in (ROOT / "plugins" / "tasks").glob("*.py"))
    registered, trained = set(re.findall(r'@register_task\("(\w+)"', sources)), set()
    for log in (each for recipe in RECIPES for each in logs(survivors[recipe])):
        # fairseq stops if the two processes' gradients ever differ.
        assert "training on 2 devices" in log and "done training" in log
        trained.update(re.findall(r"'task': \{[^{}]*?'_name': '(\w+)'", log))
    assert trained == registered | {"hubert_pretraining"}
