"""Reading the held-out clips with each system and control, into `id text` files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import transmodal
from transmodal.files import write_text
from transmodal.lips.cutting import Piece
from transmodal.lips.reading import BATCH_FRAMES, VideoReader
from transmodal.lips.search import likeliest_sentence
from transmodal.lips.store import MouthCorpus
from transmodal.lips.system import Fusion, LipReader
from transmodal.recipes.lips.config import FULL
from transmodal.runtime import in_groups, progress

HELD_OUT = ("valid", "test")
REFERENCE = "reference"


def write_texts(path: Path, ids: Iterable[str], texts: Iterable[str]) -> None:
    write_text(path, "".join(f"{name}\t{text}\n" for name, text in zip(ids, texts, strict=True)))


def read_texts(folder: Path) -> dict[str, list[str]]:
    """By the stem of each file."""
    return {
        path.stem: [line.rpartition("\t")[2] for line in path.read_text("utf-8").splitlines()]
        for path in sorted(folder.glob("*.txt"))
    }


def decode(corpus: MouthCorpus, bundles: Mapping[str, Path], folder: Path) -> None:
    systems: dict[str, LipReader] = {name: transmodal.load(at) for name, at in bundles.items()}
    readers: dict[str, VideoReader] = {
        **systems,
        **{f"{name}_no_lm": transmodal.load(at, lm_weight=0) for name, at in bundles.items()},
    }
    if "faces" in systems:
        for method in ("rover", "score"):
            readers[f"fusion_{method}"] = Fusion(list(systems.values()), method)
    full = systems[FULL]
    assert full.language_model is not None
    guess = likeliest_sentence(full.language_model, full.search.beam, full.max_frames)
    for split in HELD_OUT:
        items = corpus.select(split)
        texts = {name: _read(reader, corpus, items) for name, reader in readers.items()}
        texts["lm_only"] = [full.tokens.text(guess.tokens)] * len(items)
        texts[REFERENCE] = [corpus.clips[item].text for item in items]
        for name, lines in texts.items():
            write_texts(folder / split / f"{name}.txt", (corpus.clips[i].id for i in items), lines)


def _read(reader: VideoReader, corpus: MouthCorpus, items: list[int]) -> list[str]:
    clips = (Piece(0, corpus.frames(item)) for item in progress(items, "reading"))
    batches = in_groups(clips, lambda piece: len(piece.frames), BATCH_FRAMES)
    return [reading.text for batch in batches for reading in reader.read_pieces(batch)]
