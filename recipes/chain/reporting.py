"""The paper's table for each system, and samples to hear and see."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from transmodal import load
from transmodal.chain.partitions import Partitions
from transmodal.chain.sound import waveform
from transmodal.chain.system import Chain
from transmodal.files import write_json
from transmodal.report import Clip, Losses, Picture, Report, add_losses, with_bounds
from transmodal.runtime import progress
from transmodal.scoring.bootstrap import Score, score, statistic
from transmodal.scoring.metrics import UnigramBleu, WordErrorRate
from transmodal.stages import Experiment

_SYSTEMS = {
    "paired": "Paired data",
    "control": "Paired data, for as many updates as the whole chain",
    "unpaired": "+ unpaired data",
    "chain": "+ speech-only and image-only data",
    "all_paired": "All data paired",
}
_MEASURES = {
    "wer": "WER",
    "tts_l2": "TTS L2²",
    "bleu1": "BLEU-1",
    "recall_at_10": "Recall at 10",
    "median_rank": "Median rank",
}
_SHOWN, _BATCH = 6, 50


def _scores(
    system: Chain, examples: Sequence[dict[str, Any]], references: Sequence[Sequence[str]]
) -> dict[str, Score]:
    speech, texts, images = (
        [each[name] for each in examples] for name in ("speech", "text", "image")
    )
    language = system.about.language
    torch.manual_seed(0)
    batches = (slice(at, at + _BATCH) for at in range(0, len(texts), _BATCH))
    squared = torch.cat(
        [system.part("tts").squared_errors(texts[each], speech[each]) for each in batches]
    )
    similarities = system.part("retriever").text_vectors(texts) @ system.image_vectors(images).T
    ranks = (similarities >= similarities.diagonal()[:, None]).sum(dim=1).tolist()
    return {
        "wer": score(WordErrorRate(language), texts, [*system.written("asr", speech)]),
        "tts_l2": statistic(np.mean, squared.tolist()),
        "bleu1": score(
            UnigramBleu(language),
            list(map(tuple, references)),
            [*system.written("captioner", images)],
        ),
        "recall_at_10": statistic(np.mean, [100 * (each <= 10) for each in ranks]),
        "median_rank": statistic(np.median, ranks),
    }


def _cell(each: Score) -> str:
    return f"{each.score:.3g} ({each.interval[0]:.3g} to {each.interval[1]:.3g})"


def _picture(image: torch.Tensor) -> Picture:
    Image.fromarray(image.numpy()).resize((128, 128)).save(buffer := io.BytesIO(), "png")
    return Picture(buffer.getvalue())


def write_report(
    experiment: Experiment,
    name: str,
    provenance: str,
    bundles: Mapping[str, Path],
    split: str,
    losses: Losses,
) -> None:
    folder = experiment.folder
    data, systems = (
        Partitions(folder / "data"),
        {each: load(bundles[each]) for each in _SYSTEMS if each in bundles},
    )
    examples = [data.example(split, row) for row in range(data.counts[split])]
    scores = {
        each: _scores(systems[each], examples, data.summary["references"][split])
        for each in progress(systems, "scoring")
    }
    report = Report(name)
    report.paragraph(
        f"{provenance} Figures are on {len(examples)} {split} images, with 95% intervals."
    )
    report.table(
        ["Trained on", *_MEASURES.values()],
        [(_SYSTEMS[each], *map(_cell, own.values())) for each, own in scores.items()],
    )
    report.heading("Samples of the whole chain")
    chain = systems["chain"]
    report.table(
        [
            "Picture",
            "Its caption by the model",
            "Spoken caption",
            "Transcribed",
            "Said by the model",
        ],
        [
            (
                _picture(each["image"]),
                *chain.written("captioner", [each["image"]]),
                Clip(waveform(each["speech"]), each["text"]),
                *chain.written("asr", [each["speech"]]),
                Clip(waveform(chain.part("tts").give([each["text"]])[0][0].cpu())),
            )
            for each in examples[:_SHOWN]
        ],
    )
    add_losses(report, folder / "plots", losses)
    report.write(folder / "report.html")
    results: dict[str, float] = {}
    for system, own in scores.items():
        for measure, value in own.items():
            results |= with_bounds(f"{measure}_{system}", value, 4 if measure == "tts_l2" else 2)
    write_json(folder / "results.json", results | {"minutes": round(experiment.minutes(), 1)})
