"""Putting a sentence's own words in the order of another language: SVO <-> SOV."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from transmodal import registry

Order = Literal["svo", "sov"]


class Reorderer(Protocol):
    """Registered in `transmodal.reorderers`, built as `cls(model)`, and named `<kind>:<model>`."""

    def reorder(self, texts: Sequence[str], language: str, order: Order) -> Iterator[str | None]:
        """Each text in that order, as soon as it is ready; None where that failed."""


def load_reorderer(name: str) -> Reorderer:
    kind, _, model = name.partition(":")
    reorderer: Reorderer = registry.get("reorderers", kind)(model)
    return reorderer


def bare(word: str) -> str:
    """Without the punctuation around it, which belongs to the sentence and not to the word."""
    return re.sub(r"^[^\w$€£₩]+|[^\w%]+$", "", word)


def words(text: str) -> list[str]:
    """What a reordering must keep."""
    text = (
        unicodedata.normalize("NFC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    )
    return [word for word in map(bare, text.split()) if word]
