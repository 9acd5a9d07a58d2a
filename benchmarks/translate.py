"""Beam search at the published size, with random weights and a forced output length."""

import copy
import tempfile
from argparse import Namespace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from peers import Search, ctranslate2_search, fairseq_search
from timing import race
from torch import Tensor

from transmodal.nn import int8
from transmodal.runtime import pick_device
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.translator import Translator
from transmodal.speech.vocabulary import Vocabulary
from transmodal.units.sequences import UnitKind

BEAM, UNITS, BATCHES = 5, 150, (1, 8)


def our_search(translator: Translator) -> Search:
    def search(source: Tensor, tag: int, beam: int, least: int, most: int) -> list[list[int]]:
        found = translator.search(
            source, source.new_full((len(source),), tag), beam, [most] * len(source), least
        )
        return [hypotheses[0].tokens for hypotheses in found]

    return search


def run(arguments: Namespace) -> dict[str, Any]:
    torch.manual_seed(0)
    vocabulary = Vocabulary(UnitKind("random", 500, True), ("en", "ko"))
    exact = Translator(TranslatorShape(512, 8, 2048, 12, 12), vocabulary).eval()
    default, device = copy.deepcopy(exact), pick_device(arguments.device)
    if int8.is_supported(device):
        int8.quantise(default)
    searches = {
        "fairseq": fairseq_search(exact.to(device)),
        "default": our_search(default.to(device)),
        "fp32": our_search(exact),
    }
    if find_spec("ctranslate2") and device.type == "cpu":
        with tempfile.TemporaryDirectory() as folder:
            searches["ctranslate2"] = ctranslate2_search(exact, Path(folder))
    results: dict[str, Any] = {
        "ratios": {},
        "ratios_to_ctranslate2": {},
        "fp32_units_equal": {},
        "units_per_second": {},
    }
    for batch in BATCHES:
        case, tag = f"batch_{batch}", vocabulary.tag("en")
        source = torch.tensor(
            [vocabulary.tokens(row, "ko") for row in torch.randint(500, (batch, UNITS)).tolist()]
        ).to(device)
        for search in searches.values():
            search(source, tag, BEAM, 3, 3)
        rivals = {
            name: partial(search, source, tag, BEAM, UNITS, UNITS)
            for name, search in searches.items()
        }
        seconds, outputs = race(rivals, arguments.repeats)
        assert all(len(units) == UNITS for each in outputs.values() for units in each)
        results["ratios"][case] = round(seconds["fairseq"] / seconds["default"], 2)
        if "ctranslate2" in seconds:
            results["ratios_to_ctranslate2"][case] = round(
                seconds["ctranslate2"] / seconds["default"], 2
            )
        results["fp32_units_equal"][case] = outputs["fp32"] == outputs["fairseq"]
        results["units_per_second"][case] = {
            name: round(batch * UNITS / each) for name, each in seconds.items()
        }
    return results
