"""The `paper` speech recipe at two sizes of corpus, and a straight line from them to 1,000 hours.

The encoder is HuBERT Base with random weights, and the speech is a hundred synthetic recordings
under many names. Each network takes `--updates` updates.
"""

import json
import os
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from speech_peers import spoken_samples
from timing import SCRIPTS, cost_of
from transformers import HubertConfig, HubertModel, Wav2Vec2FeatureExtractor

from transmodal.hub import save_pretrained
from transmodal.media import SAMPLE_RATE, write_wav

_GOAL_HOURS, _MEAN_SECONDS, _RECORDINGS = 1000, 6, 100
_STAGES = ("data", "audio", "codebook", "units", "translator", "speakers", "vocoder")


def _write_corpus(folder: Path, hours: float) -> None:
    speech, rng = spoken_samples(60), np.random.default_rng(0)
    for index, seconds in enumerate(np.linspace(2, 2 * _MEAN_SECONDS - 2, _RECORDINGS)):
        start = speech[rng.integers(45 * SAMPLE_RATE) :]
        write_wav(folder / f"{index}.wav", [start[: int(seconds * SAMPLE_RATE)]])
    rows = ["id\tsrc_lang\tsrc_audio\tsrc_speaker\ttgt_lang\ttgt_audio\ttgt_speaker"]
    for pair in range(round(hours * 3600 / _MEAN_SECONDS / 2)):
        cells = [str(pair)]
        for language in ("ko", "en"):
            name = f"{language}{pair}.wav"
            os.link(folder / f"{rng.integers(_RECORDINGS)}.wav", folder / name)
            cells += [language, name, f"{language}{pair % 20}"]
        rows.append("\t".join(cells))
    (folder / "pairs.tsv").write_text("\n".join(rows))


def _training(log: Path) -> dict[str, float]:
    lines = [each for each in log.read_text().splitlines() if "| train_inner | " in each]
    points = [json.loads(each.rpartition("| ")[2]) for each in lines[len(lines) // 2 :]]
    found = {"updates_a_second": float(np.median([float(each["ups"]) for each in points]))}
    if free := [float(each["gb_free"]) for each in points if each.get("gb_free")]:
        whole = torch.cuda.get_device_properties(0).total_memory / 2**30
        found["gpu_gb"] = round(whole - min(free), 1)
    return found


def _measured(folder: Path, encoder: Path, arguments: Namespace) -> dict[str, dict[str, float]]:
    changes = [f"codebook.model={encoder}", "reordering.reorderer=''", "speakers.encoder=ecapa"]
    changes += [f"{each}.training.updates={arguments.updates}" for each in _STAGES[-3:]]
    words = ["run", "pairs/s2st", "--config", "paper", "--corpus", "pairs.tsv", "--exp", "exp"]
    words += [f"--set={each}" for each in (*changes, *arguments.set)]
    costs = {}
    for number, stage in enumerate(_STAGES, 1):
        only = ["--stage", number, "--stop-stage", number]
        cost = cost_of(SCRIPTS / "transmodal", *words, *only, folder=folder)
        files = list((folder / "exp" / stage).rglob("*"))
        costs[stage] = {"seconds": cost.seconds, "peak_mb": cost.peak_mb}
        costs[stage]["disk_mb"] = round(sum(each.stat().st_size for each in files) / 2**20, 2)
        for log in (each for each in files if each.name == "train.log"):
            costs[stage] |= _training(log)
        print(stage, costs[stage], file=sys.stderr)
    return costs


def run(arguments: Namespace) -> dict[str, Any]:
    measured = []
    with tempfile.TemporaryDirectory() as scratch:
        encoder = Path(scratch, "hubert")
        save_pretrained(encoder, HubertModel(HubertConfig()), Wav2Vec2FeatureExtractor())
        for hours in arguments.hours:
            _write_corpus(folder := Path(scratch, str(hours)), hours)
            measured.append(_measured(folder, encoder, arguments))
    (few, many), (small, large) = arguments.hours, measured
    reach = (_GOAL_HOURS - many) / (many - few)
    line = {
        stage: {
            name: round(large[stage][name] + reach * max(large[stage][name] - own[name], 0))
            for name in ("seconds", "peak_mb", "disk_mb")
        }
        for stage, own in small.items()
    }
    return {"ratios": {}, f"{few:g} h": small, f"{many:g} h": large, f"{_GOAL_HOURS} h": line}
