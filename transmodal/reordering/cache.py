"""Reordered sentences on disk, so that no run asks for one twice."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from transmodal.reordering import Order, load_reorderer
from transmodal.runtime import progress


def reorder_cached(
    reorderer: str, texts: Iterable[str], language: str, order: Order, cache: Path
) -> dict[str, str | None]:
    """Each text's new order, or None where the reorderer failed its check."""
    request = f"{reorderer} {language} {order}"
    with closing(sqlite3.connect(cache, isolation_level=None)) as store:
        store.execute("PRAGMA synchronous = OFF")  # Enough to survive a killed process.
        store.execute(
            "CREATE TABLE IF NOT EXISTS answers (request, text, answer, UNIQUE (request, text))"
        )
        known = dict(store.execute("SELECT text, answer FROM answers WHERE request = ?", [request]))
        wanted = list(dict.fromkeys(texts))
        if missing := [text for text in wanted if text not in known]:
            answers = load_reorderer(reorderer).reorder(missing, language, order)
            for text, answer in zip(
                missing, progress(answers, "reordering", len(missing)), strict=True
            ):
                store.execute("INSERT INTO answers VALUES (?, ?, ?)", [request, text, answer])
                known[text] = answer
    return {text: known[text] for text in wanted}
