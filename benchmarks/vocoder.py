"""Units to speech at the published size, against fairseq's unit HiFi-GAN. Weights are random."""

import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from speech_peers import fairseq_vocoder
from timing import race

from transmodal.media import SAMPLE_RATE
from transmodal.nn.packed import has_bfloat16
from transmodal.runtime import pick_device
from transmodal.speech.importing.vocoder import ForeignVocoder
from transmodal.speech.istft import IstftVocoder
from transmodal.speech.settings import IstftShape
from transmodal.units.sequences import Integers, UnitKind

KIND = UnitKind("random", 500, True)
CASES = {"": [130], "_short": [30], "_long": [600], "_many": [60, 150, 90, 200, 40, 120, 80, 170]}


def run(arguments: Namespace) -> dict[str, Any]:
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        peer = fairseq_vocoder(Path(scratch, "g_00000000"))
        same = ForeignVocoder(Path(scratch, "g_00000000"), None, None, None).converted(KIND, 0)
    peer.to(device := pick_device(arguments.device))
    reduced = has_bfloat16(device)  # As a loaded bundle does.
    ours = {
        "same_weights": same.for_inference(reduced).to(device),
        "istft": IstftVocoder(IstftShape(), KIND, 0).for_inference(reduced).to(device),
    }

    def theirs(sequences: list[Integers]) -> list[Any]:
        codes = (torch.tensor(units, device=device)[None] for units in sequences)
        return [peer(code=code, dur_prediction=True)[0, 0].cpu().numpy() for code in codes]

    results: dict[str, Any] = {"ratios": {}, "largest_difference": {}, "times_real_time": {}}
    for case, lengths in CASES.items():
        sequences: list[Integers] = [torch.randint(KIND.count, (n,)).numpy() for n in lengths]
        rivals = {n: partial(each.speak, sequences, torch.zeros(0)) for n, each in ours.items()}
        rivals["fairseq"] = partial(theirs, sequences)
        seconds, spoken = race(rivals, arguments.repeats + 1)
        # The generators time their units differently, so each is judged per second of its speech.
        speeds = {n: sum(map(len, spoken[n])) / SAMPLE_RATE / seconds[n] for n in rivals}
        for name in ours:
            results["ratios"][name + case] = round(speeds[name] / speeds["fairseq"], 2)
        difference = np.concatenate(spoken["same_weights"]) - np.concatenate(spoken["fairseq"])
        results["largest_difference"]["same_weights" + case] = float(np.abs(difference).max())
        results["times_real_time"][f"{len(difference) / SAMPLE_RATE:.1f} s{case}"] = {
            name: round(speed, 1) for name, speed in speeds.items()
        }
    return results
