"""A trained bundle from waveform to waveform, by command and from Python; and what int8 costs.

There is no peer: no other toolkit runs these models.
"""

import tempfile
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from timing import SCRIPTS, cost_of, race

import transmodal
from transmodal.manifest import read_manifest
from transmodal.media import SAMPLE_RATE, read_audio, write_wav
from transmodal.recipes.speech.scoring import RESULTS_FILE, Result
from transmodal.runtime import in_groups
from transmodal.scoring.files import score_files
from transmodal.speech.batch import Batch


def _command(*words: object) -> int:
    """Run `transmodal`, and return its peak memory in megabytes."""
    return cost_of(SCRIPTS / "transmodal", *words).peak_mb


def joined(paths: Sequence[Path], seconds: int, output: Path) -> list[Path]:
    blocks = (np.pad(read_audio(path), (0, SAMPLE_RATE)) for path in cycle(paths))
    write_wav(output, next(in_groups(blocks, len, seconds * SAMPLE_RATE)))
    return [output]


def run(arguments: Namespace) -> dict[str, Any]:
    if arguments.exp is None:
        raise SystemExit("inference needs --exp: a finished s2st experiment")
    model, scores = (
        arguments.exp / "model",
        read_manifest(arguments.exp / "score" / RESULTS_FILE, Result),
    )
    scored = next(each for each in scores if each.metric == "asr_bleu" and not each.condition)
    direction, to = "_".join(scored.direction), scored.direction[1]
    sources = sorted((arguments.exp / "decode" / direction / "source").glob("*.wav"))
    system = transmodal.load(model)
    results: dict[str, Any] = {"ratios": {}, "seconds": {}, "peak_megabytes": {}, "asr_bleu": {}}
    results["seconds"]["help"] = race({"command": partial(_command, "--help")}, 5)[0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = {
            "one_sentence": sources[:1],
            f"{len(sources)}_files": sources,
            "5_minutes": joined(sources, 300, folder / "short.wav"),
            "60_minutes": joined(sources, 3600, folder / "long.wav"),
        }
        for case, inputs in cases.items():
            batch = Batch(system, inputs, folder / "out", overwrite=True)
            rivals: dict[str, Callable[[], Any]] = {
                "command": partial(
                    _command,
                    "translate",
                    *inputs,
                    "--model",
                    model,
                    "--to",
                    to,
                    "--out-dir",
                    batch.out_dir,
                    "--overwrite",
                ),
                "python": partial(lambda each: list(each.translate(to)), batch),
            }
            results["seconds"][case], returned = race(rivals, arguments.repeats)
            results["peak_megabytes"][case] = returned["command"]
        for precision in ("int8", "fp32"):
            list(
                Batch(
                    transmodal.load(model, precision=precision), sources, folder / precision
                ).translate(to)
            )
            texts, recogniser = (
                arguments.exp / "score" / direction / "text",
                scored.score.signature.partition("|asr:")[2],
            )
            found = score_files("asr-bleu", texts, folder / precision, to, recogniser=recogniser)
            results["asr_bleu"][precision] = round(found.score, 2)
    return results
