"""The lipread recipe's scores and report."""

from collections.abc import Mapping
from pathlib import Path

from transmodal.files import write_json
from transmodal.lips.store import MouthCorpus
from transmodal.lips.talking.store import Faces
from transmodal.recipes.lips.config import FULL, LipreadConfig
from transmodal.recipes.lips.decoding import REFERENCE, read_texts
from transmodal.recipes.training import Training
from transmodal.report import Film, Report, add_losses, with_bounds, with_interval
from transmodal.scoring.bootstrap import score
from transmodal.scoring.metrics import CharacterErrorRate, WordErrorRate
from transmodal.stages import Experiment

_SAMPLES = 6
_BASE = "base_no_lm"
_ROWS = {
    "lm_only": "The language model alone, without the picture",
    _BASE: "Base: characters, no talking faces, no speeds, no language model",
    "faces_no_lm": "+ talking faces and phonemes",
    "faces": "+ language model",
    FULL: "The model, with everything",
    "fusion_rover": "All three, fused by ROVER",
    "fusion_score": "All three, fused by score",
    f"{FULL}_no_lm": "The model without its language model",
}


def write_report(
    experiment: Experiment,
    name: str,
    provenance: str,
    config: LipreadConfig,
    trainings: Mapping[str, Training],
) -> None:
    report, exp = Report(f"transmodal: {name}"), experiment.folder
    corpus = MouthCorpus(exp / "mouths")
    report.paragraph(f"{provenance} {corpus_sizes(corpus)}")
    valid, test = (read_texts(exp / "decode" / split) for split in ("valid", "test"))
    results = _add_scores(report, valid, test, config.language)
    report.heading("Test clips, as the model sees them")
    samples = zip(corpus.select("test")[:_SAMPLES], test[REFERENCE], test[FULL], strict=False)
    rows = [
        (Film(corpus.frames(item), corpus.clips[item].id), said, read)
        for item, said, read in samples
    ]
    report.table(["Mouth", "Said", "Read"], rows)
    _add_faces(report, corpus, exp / "faces", config)
    add_losses(report, exp / "plots", {title: each.losses() for title, each in trainings.items()})
    report.write(exp / "report.html")
    write_json(exp / "results.json", results | {"minutes": round(experiment.minutes(), 2)})


def corpus_sizes(corpus: MouthCorpus) -> str:
    train, valid, test = (len(corpus.select(split)) for split in ("train", "valid", "test"))
    unusable = [clip.id for clip, n in zip(corpus.clips, corpus.lengths, strict=True) if not n]
    left_out = f" Left out as unusable: {', '.join(unusable[:50])}." if unusable else ""
    return f"{train} clips train, {valid} validate and {test} test.{left_out}"


def _add_scores(
    report: Report, valid: Mapping[str, list[str]], test: Mapping[str, list[str]], language: str
) -> dict[str, float]:
    characters, words = CharacterErrorRate(language), WordErrorRate(language)
    results: dict[str, float] = {}
    rows = []
    for name in (each for each in _ROWS if each in test):
        suffix = "" if name == FULL else f"_{name.removeprefix(f'{FULL}_')}"
        against = test.get(_BASE) if name not in (_BASE, "lm_only") else None
        cer = score(characters, test[REFERENCE], test[name], against)
        wer = score(words, test[REFERENCE], test[name])
        on_valid = score(characters, valid[REFERENCE], valid[name]).score
        results |= with_bounds(f"cer{suffix}", cer) | with_bounds(f"wer{suffix}", wer)
        results[f"valid_cer{suffix}"] = round(on_valid, 2)
        gain = f"{1 - cer.score / cer.against:.0%} (p = {cer.p_value:.3f})" if cer.against else ""
        row = [_ROWS[name], with_interval(cer), with_interval(wer), f"{on_valid:.1f}"]
        rows.append([*row, gain] if _BASE in test else row)
    report.heading("Errors from the picture alone, in percent")
    header = ["System", "Test CER", "Test WER", "Validation CER", "Fewer errors than the base"]
    report.table(header[: len(rows[0])], rows)
    report.paragraph(f"Brackets hold 95% bootstrap intervals. CER counts spaces. {cer.signature}")
    return results


def _add_faces(report: Report, corpus: MouthCorpus, folder: Path, config: LipreadConfig) -> None:
    if any(phase.mix.faces for phase in config.phases):
        faces = Faces(folder, corpus)
        made = [item for item, length in enumerate(faces.lengths) if length]
        report.heading("Talking faces")
        report.paragraph(f"{len(made)} synthetic training clips, by {config.talking_faces.kind}.")
        rows = [(Film(faces.frames(item)), faces.texts[item]) for item in made[:_SAMPLES]]
        report.table(["Mouth", "Text"], rows)
