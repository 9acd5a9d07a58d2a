"""The table of the systems, their quality against their latency, and samples to hear."""

from collections.abc import Mapping
from pathlib import Path

from transmodal.files import write_json
from transmodal.media import read_audio
from transmodal.recipes.comparison.config import ComparisonConfig
from transmodal.recipes.comparison.decoding import (
    CEILINGS,
    conditions,
    read_speed,
    recording,
    test_sentences,
)
from transmodal.recipes.comparison.scoring import BASELINE, Row, read_rows
from transmodal.recipes.speech.normalisation import add_normalisation
from transmodal.report import Clip, Losses, Report, add_losses, plot, with_bounds, with_interval
from transmodal.scoring.files import read_transcripts
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.stages import Experiment

_SAMPLES = 4


def write_report(
    experiment: Experiment, name: str, provenance: str, config: ComparisonConfig, losses: Losses
) -> None:
    exp, report = experiment.folder, Report(f"transmodal: {name}")
    rows, training = read_rows(exp / "score"), config.translator.training
    report.paragraph(
        f"{provenance} Every translator has the same sizes, and took {training.updates} updates "
        f"of up to {training.batch_size} pairs. ASR-BLEU on "
        f"{rows['reference'].all_references.sentences} test sentences, with 95% bootstrap "
        "intervals; p is from a paired test. Speed is of the translator alone, one sentence at a "
        f"time, with a beam of {config.beam} hypotheses or lengths."
    )
    results = _add_table(report, exp / "decode", config, rows)
    _add_trade_off(report, exp, config, rows)
    _add_samples(report, exp, config)
    results |= add_normalisation(report, exp) if "diffusion" in losses else {}
    add_losses(report, exp / "plots", losses)
    report.heading("Signature")
    report.paragraph(rows["reference"].all_references.signature)
    report.write(exp / "report.html")
    for condition, row in rows.items():
        results |= with_bounds(f"asr_bleu_{condition}", row.all_references)
        results |= with_bounds(f"asr_bleu_one_reference_{condition}", row.one_reference)
    write_json(exp / "results.json", results | {"minutes": round(experiment.minutes(), 2)})


def _add_table(
    report: Report, decoded: Path, config: ComparisonConfig, rows: Mapping[str, Row]
) -> dict[str, float]:
    titles = {name: system.title for name, system in config.chosen().items()}
    speeds = {name: read_speed(decoded / name).units_a_second for name in titles}
    cells = []
    for name, title in (titles | CEILINGS).items():
        score, speed = rows[name].all_references, speeds.get(name)
        tested = score.against is not None and name != BASELINE and name in titles
        cells.append(
            [
                title,
                with_interval(score),
                f"{score.score - (score.against or 0):+.1f} (p = {score.p_value:.3f})"
                if tested
                else "",
                with_interval(rows[name].one_reference),
                f"{speed:,.0f} ({speed / next(iter(speeds.values())):.1f}x)" if speed else "",
            ]
        )
    gain = f"Over {titles.get(BASELINE, 'the baseline')}"
    report.table(["System", "ASR-BLEU", gain, "With one reference", "Units a second"], cells)
    return {f"units_a_second_{name}": round(speed) for name, speed in speeds.items()}


def _add_trade_off(
    report: Report, exp: Path, config: ComparisonConfig, rows: Mapping[str, Row]
) -> None:
    report.heading("Quality against latency")
    path = exp / "plots" / "trade-off.png"
    labels = "Numbers are iterations; bars are 95% intervals", "ms a sentence", "ASR-BLEU"
    with plot(path, *labels, height=4.5) as axes:
        for name, system in config.chosen().items():
            points = [(count, each) for owner, count, each in conditions(config) if owner == name]
            times = [read_speed(exp / "decode" / each).milliseconds for _, each in points]
            scores = [rows[each].all_references for _, each in points]
            values = [each.score for each in scores]
            bars = [[abs(each.interval[end] - each.score) for each in scores] for end in (0, 1)]
            axes.errorbar(times, values, bars, marker="o", elinewidth=0.6, label=system.title)
            for (count, _), *place in zip(points, times, values, strict=True):
                if system.decoder == "cmlm":
                    axes.annotate(count, place, (4, -11), textcoords="offset points")
        axes.set_xlim(left=0)
    report.image(path, "ASR-BLEU against latency, for each system and number of iterations")


def _add_samples(report: Report, exp: Path, config: ComparisonConfig) -> None:
    report.heading("Samples")
    audio = AudioCorpus(exp / "audio")
    sentences = test_sentences(audio, config.translator.target)[:_SAMPLES]
    sources = [Clip(audio.waveform(e.source), audio.utterances[e.source].text) for e in sentences]
    rows: list[list[str | Clip]] = [["Source", *sources]]
    for name, title in ({n: each.title for n, each in config.chosen().items()} | CEILINGS).items():
        heard = read_transcripts(exp / "score" / f"{name}.txt")
        paths = [recording(exp / "decode" / name, each) for each in sentences]
        clips = (Clip(read_audio(p), f"heard: {heard.get(p.stem, '').lower()}") for p in paths)
        rows.append([title, *clips])
    report.table([""] * (1 + len(sentences)), rows)


def closing_words(exp: Path, config: ComparisonConfig) -> str:
    rows = read_rows(exp / "score")
    lines = (
        f"{'asr_bleu_' + name:<32}{rows[name].all_references.score:6.1f}"
        for name in (*config.chosen(), *CEILINGS)
    )
    return "\n".join(["", *lines, "", f"Report: {(exp / 'report.html').resolve()}"])
