"""How well units agree with the words or phones of a forced alignment (Hsu et al., 2021)."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from transmodal.errors import InputError
from transmodal.files import read_text

_SILENCES = ("sil", "sp", "<eps>", "<sil>")


class Span(NamedTuple):
    start: float  # Seconds.
    end: float
    label: str


def spoken(spans: Sequence[Span]) -> list[Span]:
    """Silence is easy to tell, and would flatter any units."""
    return sorted(span for span in spans if span.label.lower() not in _SILENCES)


def read_ctm(path: Path) -> dict[str, list[Span]]:
    """Kaldi's `id channel start duration label` lines."""
    spans: dict[str, list[Span]] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip() and not line.startswith(";;"):
            try:
                name, _, start, length, label, *_ = line.split()
                span = Span(float(start), float(start) + float(length), label)
            except ValueError:
                raise InputError(
                    f"{path}: line {number} is not `id channel start duration label`"
                ) from None
            spans.setdefault(name, []).append(span)
    if not spans:
        raise InputError(f"{path}: is empty")
    return spans


def agreement(labels: Sequence[Hashable], units: Sequence[int]) -> dict[str, float]:
    """In percent, from the label and the unit of each frame."""
    from scipy.stats import entropy
    from sklearn.metrics.cluster import contingency_matrix, mutual_info_score

    counts = contingency_matrix(labels, units)
    information = mutual_info_score(None, None, contingency=counts)
    shares = {
        "label_purity": counts.max(axis=0).sum() / counts.sum(),
        "cluster_purity": counts.max(axis=1).sum() / counts.sum(),
        "nmi": information / max(entropy(counts.sum(axis=1)), 1e-9),
    }
    return {name: 100 * float(share) for name, share in shares.items()}
