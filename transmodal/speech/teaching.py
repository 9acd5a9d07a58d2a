"""Untranslated speech to pairs.tsv, with the cascade as the teacher."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import atomic_folder, digest, digest_values, write_text
from transmodal.media import write_wav
from transmodal.runtime import progress
from transmodal.speech.cascade import Cascade
from transmodal.speech.pairs import language_code
from transmodal.voices import ENGLISH_VOICE, Voice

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
    if table.exists() and not set(table.read_bytes().splitlines()) <= set(
        _table(taught).encode().splitlines()
    ):
        raise InputError(f"{table}: holds rows of your own; choose another --out-dir")
    for path in progress(inputs, "teaching"):
        # Named by content, so that a recording is taught once, wherever it lies.
        name = digest_values(digest(path), source, cascade.whisper, voice)
        try:
            if not (taught / name).exists():
                with atomic_folder(taught / name) as partial:
                    rows = _pairs(cascade, path, source, speaker, voice, partial, name)
                    write_text(partial / "rows.tsv", "".join(rows))
        except InputError as error:
            yield error
    if (text := _table(taught)) != _HEADER:
        write_text(table, text)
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


def _table(taught: Path) -> str:
    parts = sorted(taught.glob("[!.]*/rows.tsv"))
    return _HEADER + "".join(part.read_text(encoding="utf-8") for part in parts)
