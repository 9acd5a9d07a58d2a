"""Speech to units with HuBERT Base at layer 11 and 500 centroids, on the same random weights."""

import tempfile
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from speech_peers import fairseq_units, spoken_samples
from timing import race

import transmodal
from transmodal.media import SAMPLE_RATE, Waveform

CASES = {"one_5s": [5], "one_30s": [30], "corpus": [2, 11, 4, 7, 3, 15, 5, 9, 6, 13, 3, 8]}


def run(arguments: Namespace) -> dict[str, Any]:
    torch.manual_seed(0)
    speech = spoken_samples(120)
    with tempfile.TemporaryDirectory() as scratch:
        request, their_units = fairseq_units(Path(scratch), arguments.device)
        bundle = replace(request, collapse=False).write(Path(scratch, "model"))
        quantiser = transmodal.load(bundle, device=arguments.device).quantiser

    def theirs(waveforms: list[Waveform]) -> Any:
        return np.concatenate([their_units(each) for each in waveforms])

    def ours(waveforms: list[Waveform]) -> Any:
        return np.concatenate([units for units, _ in quantiser.quantise(waveforms)])

    ours([speech[:SAMPLE_RATE]])
    results: dict[str, Any] = {"ratios": {}, "units_equal": {}, "times_real_time": {}}
    for case, lengths in CASES.items():
        waveforms = np.split(speech, np.cumsum(lengths) * SAMPLE_RATE)[:-1]
        rivals = {"fairseq": partial(theirs, waveforms), "transmodal": partial(ours, waveforms)}
        seconds, units = race(rivals, arguments.repeats)
        results["ratios"][case] = round(seconds["fairseq"] / seconds["transmodal"], 2)
        results["units_equal"][case] = round(
            100 * np.mean(units["fairseq"] == units["transmodal"]), 2
        )
        results["times_real_time"][case] = {
            n: round(sum(lengths) / s, 1) for n, s in seconds.items()
        }
    return results
