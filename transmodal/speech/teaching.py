"""Untranslated speech to pairs.tsv, with the cascade as the teacher."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import atomic_folder, digest, digest_values, read_text, write_text
from transmodal.media import write_wav
from transmodal.runtime import progress
from transmodal.speech.cascade import Cascade
from transmodal.speech.pairs import language_code
from transmodal.voices import ENGLISH_VOICE, Voice

_NEW_ROWS = "unlisted.tsv"
_HEADER = "id\tsrc_lang\tsrc_audio\ttgt_lang\ttgt_audio\ttgt_text\ttgt_speaker\tlabelled_by\n"


def teach(
    cascade: Cascade, inputs: Sequence[Path], source: str, out_dir: Path, voice: str | None = None
) -> Iterator[Path | InputError]:
    """Yield the reason for each input that gave no pair, then the table.

    Each piece of a recording makes a pair. What `out_dir` holds from earlier calls is kept.
    """
    cascade.check_direction("en", source)
    voice = voice or ENGLISH_VOICE
    source, speaker, table = language_code(source), cascade.voice(voice), out_dir / "pairs.tsv"
    if source == "en":
        raise InputError("the cascade translates into en, so --from must be another language")
    taught = out_dir / "taught"
    if table.exists() and not read_text(table).startswith(_HEADER):
        raise InputError(f"{table}: has other columns than teach writes; choose another --out-dir")
    for path in progress(inputs, "teaching"):
        # Named by content, so that a recording is taught once, wherever it lies.
        name = digest_values(digest(path), source, cascade.whisper, voice)
        try:
            if not (taught / name).exists():
                with atomic_folder(taught / name) as partial:
                    rows = _pairs(cascade, path, source, speaker, voice, partial, name)
                    write_text(partial / _NEW_ROWS, "".join(rows))
        except InputError as error:
            yield error
    _add_new_rows(table, taught)
    if table.exists():
        yield table


def _pairs(
    cascade: Cascade, path: Path, source: str, speaker: Voice, voice: str, folder: Path, name: str
) -> Iterator[str]:
    errors: dict[int, InputError] = {}
    for number, (_, piece, text) in enumerate(cascade.translated_pieces([path], source, errors)):
        heard, spoken = f"{number}.{source}.wav", f"{number}.en.wav"
        write_wav(folder / heard, [piece.samples])
        write_wav(folder / spoken, [speaker.speak(text)])
        text = re.sub(r"^\W+", "", text)  # A spreadsheet would take "- Yes" for a formula.
        cells = [f"{name}-{number}", source, f"taught/{name}/{heard}", "en"]
        yield "\t".join([*cells, f"taught/{name}/{spoken}", text, voice, cascade.whisper]) + "\n"
    if errors:
        raise errors[0]


def _add_new_rows(table: Path, taught: Path) -> None:
    """Each row is added once, so that corrections and deletions in the table last."""
    if waiting := sorted(taught.glob(f"[!.]*/{_NEW_ROWS}")):
        rows = (read_text(table) if table.exists() else _HEADER).rstrip("\n").split("\n")
        listed = {row.partition("\t")[0] for row in rows}  # After a kill just below.
        new = (row for path in waiting for row in path.read_text(encoding="utf-8").splitlines())
        rows += [row for row in new if row.partition("\t")[0] not in listed]
        write_text(table, "\n".join(rows) + "\n")
        for path in waiting:
            path.unlink()
