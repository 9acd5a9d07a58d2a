"""Waveform to waveform at the published sizes, against fairseq's HuBERT, generator and HiFi-GAN.

Weights are random. So every system is forced to write 25 units for each second of a sentence, and
to hold each for two frames: the output is as long as the input.
"""

import math
import tempfile
from argparse import Namespace
from dataclasses import asdict, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peers import fairseq_search
from speech_peers import fairseq_units, fairseq_vocoder, spoken_samples
from timing import race
from torch import Tensor

from transmodal.bundle import Bundle
from transmodal.media import SAMPLE_RATE, Waveform
from transmodal.nn.beam_search import Hypothesis
from transmodal.runtime import in_sorted_batches
from transmodal.speakers.base import NoSpeaker
from transmodal.speech.istft import IstftVocoder
from transmodal.speech.parts import Parts, save_parts
from transmodal.speech.settings import IstftShape, TranslatorShape
from transmodal.speech.system import SpeechTranslator
from transmodal.speech.translator import Translator
from transmodal.speech.translators import build_translator, padded_sources
from transmodal.speech.vocabulary import FIRST_UNIT, Vocabulary
from transmodal.units.sequences import collapse

# Sentences, and the seconds of each. Pauses of 1.5 s part them.
CASES = {"3s": (1, 3), "10s": (1, 10), "5min": (40, 6)}
BEAM, UNITS_A_SECOND, TOKENS_TOGETHER = 5, 25, 3000
PUBLISHED = TranslatorShape(512, 8, 2048, 12, 12)
SHAPES = {
    "same_weights": PUBLISHED,
    "fast": replace(PUBLISHED, decoder="ctc", slots=2),
    "filterbanks": replace(PUBLISHED, decoder="ctc", source="filterbanks", source_width=80),
}


def _bundle(imported: Parts, shape: TranslatorShape, folder: Path) -> Bundle:
    vocabulary = Vocabulary(imported.kind, ("en", "ko"))
    description = replace(imported.description, vocabulary=vocabulary, translator=shape, beam=BEAM)
    vocoder = imported.tensors("vocoder")
    if shape.decoder == "ctc":
        description = replace(description, vocoder_kind="istft", vocoder=asdict(IstftShape()))
        vocoder = IstftVocoder(IstftShape(), imported.kind, 0).state_dict()
        vocoder["front.duration.weight"].zero_()
        vocoder["front.duration.bias"].fill_(math.log(2))
    parts = {"translator": build_translator(shape, vocabulary).state_dict(), "vocoder": vocoder}
    save_parts(folder, description, imported.codebook, NoSpeaker(), parts)
    return Bundle.open(folder)


def _ours(system: SpeechTranslator, recording: Waveform, count: int) -> int:
    network: Any = system.translator

    def forced(source: Tensor, tags: Tensor, beam: int) -> list[list[Hypothesis]]:
        found = type(network).search(network, source, tags, beam, [count] * len(source), count)
        filled = (islice(cycle(each[0].tokens or [FIRST_UNIT]), count) for each in found)
        return [[Hypothesis(list(tokens), [], 0, False)] for tokens in filled]

    network.search = forced
    return len(system.translate(recording, "en", "ko"))


def run(arguments: Namespace) -> dict[str, Any]:
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        request, their_units = fairseq_units(folder)
        their_vocoder = fairseq_vocoder(folder / "g_00000000", even_durations=True)
        imported = replace(request, vocoder=folder / "g_00000000").write(folder / "imported")
        bundles = {n: _bundle(Parts(Bundle.open(imported)), SHAPES[n], folder / n) for n in SHAPES}
        systems = {name: SpeechTranslator(bundle, "cpu") for name, bundle in bundles.items()}
        for system in systems.values():
            _ours(system, spoken_samples(4), 3)
        exact = Parts(bundles["same_weights"]).translator()
    assert isinstance(exact, Translator)
    search, vocabulary = fairseq_search(exact), exact.vocabulary

    def theirs(sentences: list[Waveform], count: int) -> int:
        """It is handed the sentences already cut."""
        units = (collapse(their_units(each))[0].tolist() for each in sentences)
        sources = [torch.tensor(vocabulary.tokens(each, "ko")) for each in units]
        translated = in_sorted_batches(
            lambda batch: search(padded_sources(batch), vocabulary.tag("en"), BEAM, count, count),
            sources,
            len,
            TOKENS_TOGETHER,
        )
        codes = (torch.tensor([vocabulary.units(tokens)]) for tokens in translated)
        return sum(their_vocoder(code=code, dur_prediction=True).numel() for code in codes)

    results: dict[str, Any] = {"ratios": {}, "seconds": {}, "seconds_spoken": {}}
    for case, (number, length) in CASES.items():
        sentences = np.split(spoken_samples(number * length), number)
        recording = np.concatenate([np.pad(each, (0, 3 * SAMPLE_RATE // 2)) for each in sentences])
        count = UNITS_A_SECOND * length
        rivals = {name: partial(_ours, each, recording, count) for name, each in systems.items()}
        rivals["fairseq"] = partial(theirs, sentences, count)
        seconds, samples = race(rivals, arguments.repeats if number == 1 else 1)
        results["seconds"][case] = seconds
        results["seconds_spoken"][case] = {n: round(samples[n] / SAMPLE_RATE, 1) for n in samples}
        for name in systems:
            results["ratios"][f"{name}_{case}"] = round(seconds["fairseq"] / seconds[name], 2)
    return results
