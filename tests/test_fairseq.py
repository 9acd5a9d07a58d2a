"""fairseq's commands, as a user types them."""

import argparse
import re
import shlex

import pytest
import torch

from tests.helpers import fairseq, nearest, takes_an_update
from transmodal.running import Run

MODELS = {
    "translator": "--task unit_translation --arch unit_transformer --width 32 "
    "--convolutional-front --criterion label_smoothed_cross_entropy",
    "vocoder": "--task unit_vocoder --arch source_filter_vocoder --width 32 "
    "--criterion vocoder_loss",
}


@pytest.mark.parametrize("name", MODELS)
def test_resuming_gives_the_weights_of_an_unbroken_run(trained, tmp_path, name):
    def train(folder, updates):
        options = (
            f"{MODELS[name]} --optimizer muon --lr 0.01 --batch-size 24 --max-update {updates}"
        )
        done = fairseq(
            "train", trained / "units", *options.split(), "--save-dir", tmp_path / folder
        )
        assert done.returncode == 0, done.stdout
        with torch.serialization.safe_globals([argparse.Namespace]):
            state = torch.load(tmp_path / folder / "checkpoint_last.pt")["model"]
        return torch.cat(
            [value.flatten() for key, value in state.items() if key.startswith("network.")]
        )

    halfway = train("broken", 13)
    resumed, unbroken = train("broken", 24), train("unbroken", 24)
    assert torch.allclose(resumed, unbroken, atol=1e-5) and not torch.allclose(
        resumed, halfway, atol=1e-3
    )


def test_generate_translates(trained):
    words = [
        trained / "units",
        "--task",
        "unit_translation",
        "--path",
        trained / "translator/checkpoint_last.pt",
    ]
    words += ["--batch-size", "5", "--required-batch-size-multiple", "5"]  # One is left over.
    done = fairseq("generate", *words, "--source-lang", "ko", "--target-lang", "en", "--beam", "3")
    assert done.returncode == 0, done.stdout
    references, outputs = (
        [
            line.split("\t")[-1].split()
            for line in re.findall(rf"^{kind}-\d+\t.*", done.stdout, re.M)
        ]
        for kind in "TD"
    )
    assert len(outputs) == 16
    assert sum(nearest(units, references) == index for index, units in enumerate(outputs)) >= 13
    assert (
        "--sampling is not supported"
        in fairseq("generate", *words, "--sampling", "--nbest", "5").stdout
    )


def test_a_checkpoint_of_other_units_is_refused(trained, colours, tmp_path):
    exp = Run(
        "pairs/s2st",
        stop_stage=4,
        corpus=colours,
        exp=tmp_path,
        config="tiny",
        overrides=["codebook.size=80"],
    ).start()
    done = fairseq(
        "generate",
        exp / "units",
        "--task",
        "unit_translation",
        "--path",
        trained / "translator/checkpoint_last.pt",
    )
    assert done.returncode != 0 and "mismatched codebook" in done.stdout


@pytest.mark.parametrize(("recipe", "count"), [("s2st", 2), ("vocoder", 1)])
def test_the_printed_commands_of_the_paper_config_take_an_update(
    trained, colours, tmp_path, capsys, recipe, count
):
    Run(f"pairs/{recipe}", corpus=colours, exp=trained, config="paper", dry_run=True).start()
    commands = [
        shlex.split(line)
        for line in capsys.readouterr().out.splitlines()
        if line.startswith("fairseq-train")
    ]
    assert len(commands) == count
    for command in commands:
        takes_an_update(command, tmp_path)
