"""What the HuBERT recipe measures, and its report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from transmodal.errors import InputError
from transmodal.files import write_json
from transmodal.media import SAMPLE_RATE, read_audio
from transmodal.pauses import FRAME_RATE, PEAK
from transmodal.recipes.training import Training
from transmodal.report import Report, draw_curves, plot
from transmodal.runtime import progress
from transmodal.stages import Experiment
from transmodal.units.agreement import Span, agreement, spoken
from transmodal.units.quantiser import Quantiser

_MARGIN_SECONDS = 0.1
_AGREEMENTS = {
    "label_purity": "Label purity",
    "cluster_purity": "Cluster purity",
    "nmi": "Normalised mutual information",
}


def measure_agreement(
    quantiser: Quantiser, aligned: Mapping[Path, Sequence[Span]]
) -> dict[str, float]:
    """From the original files, because alignments know nothing of trimming."""
    labels: list[str] = []
    units: list[int] = []
    for path, spans in progress(aligned.items(), "aligning"):
        words, samples = spoken(spans), read_audio(path)
        if words[-1].start * SAMPLE_RATE >= len(samples):
            raise InputError(f"{path}: ends before its alignment does")
        first, last = max(0, words[0].start - _MARGIN_SECONDS), words[-1].end + _MARGIN_SECONDS
        samples = samples[round(first * SAMPLE_RATE) : round(last * SAMPLE_RATE)]
        ((found, durations),) = quantiser.quantise([samples * (PEAK / np.abs(samples).max())])
        frames = np.repeat(found, durations).tolist()
        for start, end, label in words:
            inside = frames[round((start - first) * FRAME_RATE) : round((end - first) * FRAME_RATE)]
            labels += [label] * len(inside)
            units += inside
    return agreement(labels, units)


def write_report(
    experiment: Experiment,
    name: str,
    provenance: str,
    results: Mapping[str, float],
    trainings: Sequence[Training],
) -> None:
    report, exp = Report(f"transmodal: {name}"), experiment.folder
    report.paragraph(f"{provenance} Figures are in percent.")

    def cells(*names: str) -> list[str]:
        return [f"{results[each]:.1f}" for each in names]

    report.heading("Masked prediction, on the validation set")
    rounds = range(1, len(trainings) + 1)
    report.table(
        ["Round", "Accuracy", "Always the commonest unit"],
        [[str(n), *cells(f"masked_accuracy_{n}", f"most_frequent_{n}")] for n in rounds],
    )
    report.heading("Units against the alignments, on the test set")
    if "nmi" in results:
        rows = (("HuBERT", ""), ("MFCC, as many units", "_mfcc"))
        report.table(
            ["", *_AGREEMENTS.values()],
            [[title, *cells(*(each + suffix for each in _AGREEMENTS))] for title, suffix in rows],
        )
    else:
        report.paragraph("The corpus has no alignments. The key `alignments` takes a CTM file.")
    report.heading("Training")
    for number, training in zip(rounds, trainings, strict=True):
        path = exp / "plots" / f"round{number}.png"
        with plot(path, f"Round {number}", "update", "masked accuracy") as axes:
            draw_curves(axes, training.losses("correct_m_0"))
        report.image(path, f"Masked accuracy in round {number} by update")
    report.write(exp / "report.html")
    flat = {key: round(value, 2) for key, value in results.items()}
    write_json(exp / "results.json", flat | {"minutes": round(experiment.minutes(), 2)})
