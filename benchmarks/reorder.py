"""How well a reorderer does on treebank sentences, judged by the treebank's own parse."""

import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from transmodal.files import read_text
from transmodal.reordering import Order, load_reorderer, words

_WANTED: dict[str, Order] = {"en": "sov", "ko": "svo"}


def _sentences(path: Path) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
    """Each sentence, with its subjects and objects of verbs as (relation, dependent, verb)."""
    for block in read_text(path).strip().split("\n\n"):
        lines = block.split("\n")
        rows = {
            cells[0]: cells for cells in (line.split("\t") for line in lines) if cells[0].isdigit()
        }
        links = [
            (cells[7], cells[1].lower(), rows[cells[6]][1].lower())
            for cells in rows.values()
            if cells[7] in ("nsubj", "obj") and rows[cells[6]][3] == "VERB"
        ]
        yield next(line[9:] for line in lines if line.startswith("# text = ")), links


def _tally(counts: Counter[str], name: str, text: str, links: list[tuple[str, str, str]]) -> None:
    said = words(text)
    for relation, dependent, verb in links:
        if said.count(dependent) == said.count(verb) == 1:  # Others cannot be traced.
            counts[f"{relation}_{name}"] += 1
            counts[f"{relation}_{name}_first"] += said.index(dependent) < said.index(verb)


def run(arguments: Namespace) -> dict[str, Any]:
    if arguments.corpus is None:
        raise SystemExit("reorder needs --corpus: a folder with en_*.conllu and ko_*.conllu")
    reorderer = load_reorderer(arguments.reorderer)
    results: dict[str, Any] = {"ratios": {}}
    for language, order in _WANTED.items():
        paths = sorted(arguments.corpus.glob(f"{language}_*.conllu"))
        sentences = [each for path in paths for each in _sentences(path)][: arguments.sentences]
        start, counts = time.perf_counter(), Counter[str]()
        answers = list(reorderer.reorder([text for text, _ in sentences], language, order))
        seconds = time.perf_counter() - start
        for (text, links), answer in zip(sentences, answers, strict=True):
            _tally(counts, "before", text, links)
            if answer and sorted(words(answer)) == sorted(words(text)):
                counts["kept"] += 1
                _tally(counts, "after", answer, links)
        results[f"{language}-{order}"] = {
            "sentences": len(sentences),
            "seconds": round(seconds, 1),
            "percent_with_all_words_kept": round(100 * counts["kept"] / len(sentences), 1),
        } | {
            f"percent_{relation}_precedes_verb_{name}": round(
                100 * counts[f"{key}_first"] / counts[key], 1
            )
            for relation in ("obj", "nsubj")
            for name in ("before", "after")
            if counts[key := f"{relation}_{name}"]
        }
    return results
