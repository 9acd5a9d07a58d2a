"""The clusters recipe's decoding, scores and analysis."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import transmodal
from transmodal.files import write_json
from transmodal.lips.clusters.analysis import AttentionMap, HallucinationRate, Usage
from transmodal.lips.clusters.corpus import ClusterCorpus
from transmodal.lips.clusters.system import ClusterReader
from transmodal.recipes.lips.conditions import CONDITIONS
from transmodal.recipes.lips.decoding import HELD_OUT, REFERENCE, read_texts, write_texts
from transmodal.report import Losses, Report, add_losses, plot, with_bounds, with_interval
from transmodal.runtime import progress
from transmodal.scoring.bootstrap import score
from transmodal.scoring.metrics import CharacterErrorRate, WordErrorRate
from transmodal.stages import Experiment
from transmodal.units.sequences import collapse

_UNGUARDED = "_attention_only"
_SAMPLES, _MOST_LISTED, _MOST_TOKENS_DRAWN = 8, 40, 45


def decode(corpus: ClusterCorpus, bundle: Path, folder: Path) -> None:
    readers = {"": transmodal.load(bundle), _UNGUARDED: transmodal.load(bundle, ctc_weight=0)}
    for split in HELD_OUT:
        items = corpus.select(split)
        texts = {REFERENCE: [corpus.clips[item].text for item in items]}
        for condition in progress(corpus.conditions, "translating"):
            sequences = [corpus.frames(item, condition) for item in items]
            texts |= {condition + way: each.translate(sequences) for way, each in readers.items()}
        for name, lines in texts.items():
            write_texts(folder / split / f"{name}.txt", (corpus.clips[i].id for i in items), lines)


def write_report(
    experiment: Experiment, name: str, about: str, corpus: ClusterCorpus, losses: Losses
) -> None:
    report, exp = Report(f"transmodal: {name}"), experiment.folder
    reader: ClusterReader = transmodal.load(exp / "model")
    train, valid, test = (len(corpus.select(split)) for split in ("train", *HELD_OUT))
    report.paragraph(f"{about} {train} clips train, {valid} validate and {test} test.")
    texts = read_texts(exp / "decode" / "test")
    results = _add_scores(report, corpus.conditions, texts, reader.language)
    results |= _add_usage(report, corpus)
    results |= _add_attention(report, corpus, reader, exp / "plots")
    add_losses(report, exp / "plots", losses)
    report.write(exp / "report.html")
    write_json(exp / "results.json", results | {"minutes": round(experiment.minutes(), 2)})


def _title(condition: str) -> str:
    return CONDITIONS[condition].title if condition in CONDITIONS else "The corpus's clusters"


def _add_scores(
    report: Report, conditions: Sequence[str], texts: Mapping[str, list[str]], language: str
) -> dict[str, float]:
    words, loops = WordErrorRate(language), HallucinationRate(language)
    results: dict[str, float] = {}
    rows = []
    for condition in conditions:
        suffix, row = "" if condition == conditions[0] else f"_{condition}", [_title(condition)]
        for key, metric, way in (
            ("wer", words, ""),
            ("cer", CharacterErrorRate(language), ""),
            ("hallucination_rate", loops, ""),
            ("wer", words, _UNGUARDED),
            ("hallucination_rate", loops, _UNGUARDED),
        ):
            found = score(metric, texts[REFERENCE], texts[condition + way])
            results |= with_bounds(key + suffix + way, found)
            row.append(with_interval(found) if metric is words else f"{found.score:.1f}")
        rows.append(row)
    report.heading("Errors on the test clips, in percent")
    report.table(
        ["", "WER", "CER", "Hallucinations", "WER without CTC", "Hallucinations without CTC"], rows
    )
    report.paragraph(
        "Brackets hold 95% bootstrap intervals. A hallucination is a sentence that repeats at "
        "least eight characters more than its reference does."
    )
    samples = zip(*(texts[each][:_SAMPLES] for each in (REFERENCE, *conditions)), strict=True)
    report.table(["Said", *map(_title, conditions)], list(samples))
    return results


def _add_usage(report: Report, corpus: ClusterCorpus) -> dict[str, float]:
    usage = Usage.of((collapse(corpus.frames(i))[0] for i in corpus.select("train")), corpus.count)
    report.heading(f"The {corpus.count} clusters, in the training clips")
    kinds = (
        ("unused", "Unused", usage.unused),
        ("start", "Begin most sequences that hold them", usage.starting),
        ("end", "End most sequences that hold them", usage.ending),
    )
    rows = [
        [title, str(len(ids)), " ".join(map(str, ids[:_MOST_LISTED]))] for _, title, ids in kinds
    ]
    report.table(["", "Count", "IDs"], rows)
    return {f"{key}_clusters": len(ids) for key, _, ids in kinds}


def _add_attention(
    report: Report, corpus: ClusterCorpus, reader: ClusterReader, folder: Path
) -> dict[str, float]:
    tokens, summed = reader.tokens, AttentionMap(len(reader.tokens), corpus.count)
    names = ["_" if tokens.spelling(i) == " " else each for i, each in enumerate(tokens.names)]
    report.heading("Attention, while the test transcripts are written")
    for number, item in enumerate(corpus.select("test")):
        clusters, ids = collapse(corpus.frames(item))[0], tokens.ids(corpus.clips[item].text)
        attention, written = reader.network.attention(clusters, ids).numpy(), [*ids, tokens.end]
        summed.add(written, clusters, attention)
        if not number:
            with plot(
                folder / "clip.png", corpus.clips[item].id, "position in the clusters", "", 5
            ) as axes:
                axes.imshow(attention[:_MOST_TOKENS_DRAWN], aspect="auto", cmap="Blues")
                _label(axes, [names[each] for each in written[:_MOST_TOKENS_DRAWN]])
            report.image(folder / "clip.png", "Attention from each character to each cluster")
    owned = summed.clusters_per_token().most_common()
    if drawn := [token for token, _ in owned[:_MOST_TOKENS_DRAWN]]:
        shares = summed.totals[:, summed.attended()]
        shares = (shares / shares.sum(axis=0))[drawn]
        order = np.lexsort([-shares.max(axis=0), shares.argmax(axis=0)])
        title, across = "Each cluster's attention, by character", "clusters, sorted by character"
        with plot(folder / "map.png", title, across, "", 5) as axes:
            axes.imshow(shares[:, order], aspect="auto", cmap="Blues", interpolation="nearest")
            _label(axes, [names[token] for token in drawn])
        report.image(folder / "map.png", title)
    report.heading("Clusters per character")
    report.paragraph("A cluster belongs to the character that attends to it most; _ is the space.")
    shown = owned[:_MOST_LISTED]
    report.table([names[token] for token, _ in shown], [[str(count) for _, count in shown]])
    return {"clusters_per_character": round(len(summed.attended()) / max(len(owned), 1), 2)}


def _label(axes: Any, names: Sequence[str]) -> None:
    # Matplotlib's font has no Chinese or Korean; the table below the plots gives those.
    axes.set_yticks(range(len(names)), [name if max(name) < "\u0530" else "" for name in names])
    axes.grid(False)
