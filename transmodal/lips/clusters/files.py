"""AV-HuBERT's `.km` files: a line of cluster IDs for each clip."""

from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import read_text

MOST_CLUSTERS = 100_000


def read_km(path: Path) -> list[tuple[int, ...]]:
    sequences = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = line.split()
        if not all(cell.isdecimal() and len(cell) < len(str(MOST_CLUSTERS)) for cell in cells):
            raise InputError(f"{path}: line {number} is not cluster IDs below {MOST_CLUSTERS}")
        sequences += [tuple(map(int, cells))] if cells else []
    if not sequences:
        raise InputError(f"{path}: is empty")
    return sequences
