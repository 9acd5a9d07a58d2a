"""Training throughput: our unit translator against fairseq's stock Transformer of equal size.

Both run as `fairseq-train`, on the same random unit sequences, with the same token budget,
dropout and label smoothing. Start-up and the first updates are left out.
"""

import json
import tempfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timing import SCRIPTS, cost_of

from transmodal import registry
from transmodal.bundle import save_tensors
from transmodal.files import write_json
from transmodal.manifest import write_manifest
from transmodal.shards import Shards
from transmodal.speech.audio_corpus import SUMMARY_FILE, Link, Utterance
from transmodal.units.sequences import UnitKind

_UNITS, _PAIRS = 500, 1000
# Width, heads, hidden width and layers; tokens in a batch; updates in each timed third.
_SIZES = {"mini": ((128, 4, 256, 2), 3000, 20), "base": ((512, 8, 2048, 6), 1500, 3)}
_SHARED = (
    "--criterion label_smoothed_cross_entropy --label-smoothing 0.1 --lr 0.0005 --clip-norm 1 "
    "--no-save --disable-validation --log-format json --num-workers 0 "
    "--required-batch-size-multiple 1 --valid-subset train"
)


def _write_corpus(folder: Path) -> None:
    """As our `units/` folder, and as the text that fairseq's `translation` task reads."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(40, 160, (_PAIRS, 1)) * rng.uniform(0.85, 1.15, (_PAIRS, 2))
    rows = [rng.integers(_UNITS, size=int(each)) for each in lengths.flat]
    Shards(folder).fill(len(rows), lambda items: ({"units0": rows[at]} for at in items), "units")
    sides = [Utterance(each, "", "train", "") for each in ("ko", "en")]
    write_manifest(folder / "utterances.jsonl", sides * _PAIRS)
    links = [Link(str(at), "train", 2 * at, 2 * at + 1) for at in range(_PAIRS)]
    write_manifest(folder / "links.jsonl", links)
    save_tensors(folder / "centroids.safetensors", {"centroids": torch.randn(_UNITS, 512)})
    about = {"audio": ".", "units": asdict(UnitKind("random", _UNITS, True)), "perturbed_copies": 0}
    write_json(folder / SUMMARY_FILE, about | {"format_version": 2, "languages": ["en", "ko"]})
    for side, language in enumerate(("ko", "en")):
        lines = (" ".join(map(str, each)) + "\n" for each in rows[side::2])
        (folder / f"train.ko-en.{language}").write_text("".join(lines))
        (folder / f"dict.{language}.txt").write_text("".join(f"{at} 1\n" for at in range(_UNITS)))


def _options(width: int, heads: int, hidden: int, layers: int) -> dict[str, str]:
    depth = f"--encoder-layers {layers} --decoder-layers {layers} --dropout 0.1"
    ours = (
        f"--task unit_translation --arch unit_transformer --width {width} --heads {heads} "
        f"--hidden {hidden} {depth} --optimizer"
    )
    stock = " ".join(
        f"--{side}-embed-dim {width} --{side}-attention-heads {heads} "
        f"--{side}-ffn-embed-dim {hidden} --{side}-normalize-before"
        for side in ("encoder", "decoder")
    )
    return {
        "fairseq": f"--task translation --dataset-impl raw --arch transformer {stock} {depth} "
        "--optimizer adam",
        "adamw": f"{ours} adamw",
        "muon": f"{ours} muon",
    }


def _logged(lines: list[str], logger: str) -> list[dict[str, str]]:
    return [json.loads(line.partition(logger)[2]) for line in lines if logger in line]


def run(arguments: Namespace) -> dict[str, Any]:
    names = ("ratios", "ratios_with_muon", "tokens_a_second", "peak_mb", "parameters")
    results: dict[str, dict[str, Any]] = {name: {} for name in names}
    with tempfile.TemporaryDirectory() as folder:
        _write_corpus(Path(folder))
        for size, (shape, tokens, updates) in _SIZES.items():
            speeds = results["tokens_a_second"][size] = {}
            for name, own in [*_options(*shape).items()] * arguments.repeats:
                words = f"{_SHARED} {own} --source-lang ko --target-lang en --max-tokens {tokens}"
                words += f" --max-update {3 * updates} --log-interval {updates}"
                plugins = [] if name == "fairseq" else ["--user-dir", registry.plugin_dir()]
                program = [SCRIPTS / "fairseq-train", folder, *plugins]
                cost = cost_of(*program, *words.split(), folder=Path(folder))
                thirds = [float(each["wps"]) for each in _logged(cost.printed, "| train_inner | ")]
                speeds[name] = max(speeds.get(name, 0), round(float(np.mean(thirds[1:]))))
                results["peak_mb"][f"{size}_{name}"] = cost.peak_mb
                counted = next(each for each in cost.printed if "shared model params" in each)
                results["parameters"][f"{size}_{name}"] = counted.split("params: ")[1].split()[0]
            results["ratios"][size] = round(speeds["adamw"] / speeds["fairseq"], 2)
            results["ratios_with_muon"][size] = round(speeds["muon"] / speeds["fairseq"], 2)
    return results
