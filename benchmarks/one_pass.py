"""The one-pass decoder at the published size, against CTranslate2's int8 beam search.

Weights are random. The peer is forced to write 150 units; ours fills 300 slots whatever it writes.
"""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peers import ctranslate2_search
from timing import race
from translate import BATCHES, BEAM, UNITS

from transmodal.nn import int8
from transmodal.speech.parallel import OnePass
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.translator import Translator
from transmodal.speech.vocabulary import Vocabulary
from transmodal.units.sequences import UnitKind


def run(arguments: Namespace) -> dict[str, Any]:
    torch.manual_seed(0)
    vocabulary = Vocabulary(UnitKind("random", 500, True), ("en", "ko"))
    shape, tag = TranslatorShape(512, 8, 2048, 12, 12), vocabulary.tag("en")
    ours = OnePass(replace(shape, decoder="ctc", slots=2), vocabulary).eval()
    int8.quantise(ours)
    with tempfile.TemporaryDirectory() as folder:
        peer = ctranslate2_search(Translator(shape, vocabulary).eval(), Path(folder))
    results: dict[str, Any] = {"ratios": {}, "units_per_second": {}}
    for batch in BATCHES:
        rows = torch.randint(500, (batch, UNITS)).tolist()
        source = torch.tensor([vocabulary.tokens(row, "ko") for row in rows])
        rivals: dict[str, Callable[[], Any]] = {
            "ctranslate2": partial(peer, source, tag, BEAM, UNITS, UNITS),
            "one_pass": partial(ours.search, source, torch.full((batch,), tag), 1),
        }
        seconds, _ = race(rivals, arguments.repeats)
        results["ratios"][f"batch_{batch}"] = round(seconds["ctranslate2"] / seconds["one_pass"], 2)
        speeds = {name: round(batch * UNITS / each) for name, each in seconds.items()}
        results["units_per_second"][f"batch_{batch}"] = speeds
    return results
