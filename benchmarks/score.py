"""BLEU with its bootstrap interval, command against command, on synthetic text."""

import random
import subprocess
import sysconfig
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from timing import race

from transmodal.local.phrasebook import write_sentences


def run(arguments: Namespace) -> dict[str, Any]:
    scripts, rng = Path(sysconfig.get_path("scripts")), random.Random(0)
    results: dict[str, Any] = {"ratios": {}, "seconds": {}}
    with tempfile.TemporaryDirectory() as folder:
        ref, hyp = Path(folder, "ref"), Path(folder, "hyp")
        commands: dict[str, list[Any]] = {
            "ours": [
                scripts / "transmodal",
                "score",
                "bleu",
                "--ref",
                ref,
                "--hyp",
                hyp,
                "--no-ids",
            ],
            "sacrebleu": [scripts / "sacrebleu", ref, "--input", hyp, "--confidence"],
        }
        for count in (200, 20_000):
            texts = [sentence.en for sentence in write_sentences(count, seed=1)]
            ref.write_text("\n".join(texts))
            hyp.write_text(
                "\n".join(
                    " ".join(word for word in text.split() if rng.random() < 0.9) for text in texts
                )
            )
            rivals = {
                name: partial(subprocess.run, command, check=True, capture_output=True)
                for name, command in commands.items()
            }
            seconds, _ = race(rivals, arguments.repeats)
            results["seconds"][f"{count}_sentences"] = seconds
            results["ratios"][f"{count}_sentences"] = round(
                seconds["sacrebleu"] / seconds["ours"], 2
            )
    return results
