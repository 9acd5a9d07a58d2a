"""results.json, report.html, and the summary that ends a run."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from transmodal.files import write_json
from transmodal.manifest import read_manifest
from transmodal.media import read_audio
from transmodal.recipes.speech import conversion
from transmodal.recipes.speech.config import SpeechConfig
from transmodal.recipes.speech.decoding import (
    decoded_directions,
    direction_folder,
    read_outputs,
    versions,
)
from transmodal.recipes.speech.normalisation import add_normalisation
from transmodal.recipes.speech.scoring import RESULTS_FILE, Result
from transmodal.report import (
    Clip,
    Losses,
    Report,
    add_losses,
    plot,
    with_bounds,
    with_interval,
)
from transmodal.scoring.files import read_transcripts
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.splits import SPLITS
from transmodal.stages import Experiment

_SAMPLES = 6
_METRICS = {
    "asr_bleu": "ASR-BLEU",
    "asr_wer": "Word error",
    "asr_cer": "Character error",
    "uer": "Unit error",
    "nearest": "Reference is nearest",
}
_VOICE_METRICS = {
    "voice_match": "Conversions nearer the wanted speaker than the source speaker",
    "voice_judge_error": "The judge's error: real source recordings nearer the wanted speaker",
}
_CONDITIONS = {
    "": "Translation",
    "unseen_voice": "Translation, of voices never trained on",
    "audio": "Translation, units taken from its audio",
    "resynthesis": "The reference, resynthesised",
    "reference": "The reference audio",
    "shuffled": "Control: shuffled sources",
}


def _results(exp: Path) -> list[Result]:
    return list(read_manifest(exp / "score" / RESULTS_FILE, Result))


def write_report(
    experiment: Experiment,
    name: str,
    provenance: str,
    config: SpeechConfig,
    losses: Losses,
) -> None:
    exp, report = experiment.folder, Report(f"transmodal: {name}")
    corpus, results = UnitCorpus(exp / "units"), _results(exp)
    links = {split: corpus.audio.directions(split).values() for split in SPLITS}
    counts = (
        f"{len({frozenset((each.source, each.target)) for part in parts for each in part})} {split}"
        for split, parts in links.items()
    )
    report.paragraph(
        f"{provenance} Split: {', '.join(counts)}. Vocoder: {config.vocoder.kind}. "
        "The reference rows are ceilings. Figures are in percent, with 95% bootstrap intervals."
    )
    for direction in decoded_directions(corpus.audio, exp / "decode"):
        report.heading(" \N{RIGHTWARDS ARROW} ".join(dict.fromkeys(direction)))
        _add_scores(report, [each for each in results if each.direction == direction])
        _add_samples(report, corpus.audio, exp, direction)
    _add_conversions(report, corpus.audio, exp / "decode" / conversion.FOLDER, results)
    normalisation = add_normalisation(report, exp) if "diffusion" in losses else {}
    add_losses(report, exp / "plots", losses)
    _add_usage(report, corpus, exp / "plots")
    report.heading("Signatures")
    titles = _METRICS | dict.fromkeys(_VOICE_METRICS, "Voice match")
    signatures = {(titles[each.metric], each.score.signature): None for each in results}
    report.table(["Metric", "Signature"], list(signatures))
    report.write(exp / "report.html")
    flat = dict(item for each in results for item in with_bounds(each.name, each.score).items())
    flat |= normalisation
    (language, *others) = corpus.vocabulary.languages
    if not others:  # Then names need not say which language they are for.
        flat = {re.sub(f"_{language}(?=_low$|_high$|$)", "", key): flat[key] for key in flat}
    write_json(exp / "results.json", flat | {"minutes": round(experiment.minutes(), 2)})


def _add_conversions(
    report: Report, audio: AudioCorpus, folder: Path, results: Sequence[Result]
) -> None:
    if not (trials := conversion.read_trials(folder)):
        return
    report.heading("Voice conversion")
    rows = [
        [
            _VOICE_METRICS[each.metric],
            each.direction[0],
            str(score.sentences),
            with_interval(score),
        ]
        for each in results
        if each.metric in _VOICE_METRICS
        for score in [each.score]
    ]
    report.table(["", "Language", "Trials", "Share"], rows)
    clips = [
        [Clip(audio.waveform(each.source)), Clip(audio.waveform(each.voice)), Clip(converted)]
        for each in trials[:: 1 + len(trials) // 3]
        for converted in [read_audio(each.path(folder))]
    ]
    report.table(["Source", "Wanted voice", "Conversion"], clips)


def _add_scores(report: Report, results: Sequence[Result]) -> None:
    scores = {(each.condition, each.metric): each.score for each in results}
    metrics = [name for name in _METRICS if any(each.metric == name for each in results)]
    rows = []
    for condition, title in _CONDITIONS.items():
        found = [scores.get((condition, metric)) for metric in metrics]
        if sentences := sorted({each.sentences for each in found if each}):
            cells = [with_interval(each) if each else "" for each in found]
            rows.append([title, " or ".join(map(str, sentences)), *cells])
    report.table(["", "Sentences", *(_METRICS[name] for name in metrics)], rows)
    if ("resynthesis", "asr_bleu") not in scores:
        report.paragraph(
            "No recogniser reads the reference audio, or it has no text, so the outputs are "
            "judged by their units."
        )


def _add_samples(report: Report, audio: AudioCorpus, exp: Path, direction: tuple[str, str]) -> None:
    decoded, scored = (direction_folder(exp / stage, direction) for stage in ("decode", "score"))
    heard = {path.stem: read_transcripts(path) for path in scored.glob("*.txt")}
    columns = [each for each in ("source", *versions(direction)) if (decoded / each).is_dir()]
    rows = []
    for output in read_outputs(decoded)[:_SAMPLES]:
        captions = {
            version: f"heard: {texts[output.name].lower()}"
            for version, texts in heard.items()
            if output.name in texts
        }
        captions["source"] = audio.utterances[output.link.source].text
        captions["reference"] = audio.utterances[output.link.target].text
        clips = {each: read_audio(decoded / each / f"{output.name}.wav") for each in columns}
        rows.append([Clip(samples, captions.get(each, "")) for each, samples in clips.items()])
    report.table([each.capitalize() for each in columns], rows)


def _add_usage(report: Report, corpus: UnitCorpus, folder: Path) -> None:
    report.heading("Unit usage")
    with plot(
        folder / "units.png", "Units in the training speech", "units, commonest first", "count"
    ) as axes:
        for language in corpus.vocabulary.languages:
            used = sorted(filter(None, corpus.usage(language).tolist()), reverse=True)
            axes.semilogy(
                used, label=f"{language}: {len(used)} of {corpus.vocabulary.kind.count} used"
            )
    report.image(folder / "units.png", "How often each unit occurs in each language")


def closing_words(exp: Path) -> str:
    results = _results(exp)
    by_text = {
        each.direction
        for each in results
        if (each.metric, each.condition) == ("asr_bleu", "resynthesis")
    }
    shown = [
        each
        for each in results
        if each.metric in (("asr_bleu", "asr_wer") if each.direction in by_text else ("nearest",))
        or each.metric in _VOICE_METRICS
    ]
    direction = results[0].direction
    decoded = direction_folder(exp / "decode", direction)
    output, translates = versions(direction)[0], direction[0] != direction[1]
    example = decoded / ("source" if translates else "reference") / read_outputs(decoded)[0].name
    action = ["translate", "--to", direction[1]] if translates else ["resynthesize"]
    command = ["transmodal", *action, f"{example}.wav", "--model", str(exp / "model")]
    shown.sort(key=lambda each: (each.direction, each.metric))
    return "\n".join(
        [
            "",
            *(f"{each.name:<32}{each.score.score:6.1f}" for each in shown),
            "",
            f"Listen: {(exp / 'report.html').resolve()}",
            f"        {(decoded / output).resolve()}",
            f"Try:    {shlex.join(command)} --out-dir out",
        ]
    )
