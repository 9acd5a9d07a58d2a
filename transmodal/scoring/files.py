"""Scoring files of `id text` lines, aligned lines, or a folder of `<id>.wav`."""

import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from transmodal import registry
from transmodal.errors import InputError
from transmodal.files import read_text, write_text
from transmodal.scoring.bootstrap import Score, score

_ENGLISH_RECOGNISER = "wav2vec2:facebook/wav2vec2-base-960h"
_OTHER_RECOGNISER = "whisper:openai/whisper-small"


def read_transcripts(path: Path, with_ids: bool = True) -> dict[str, str]:
    """Texts by id, or by line number. An id alone, or an empty aligned line, is an empty text."""
    text = unicodedata.normalize("NFC", read_text(path))
    if not with_ids:
        lines = text.removesuffix("\n").split("\n")
        return {str(number): line.strip() for number, line in enumerate(lines, 1)}
    texts: dict[str, str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if words := line.split():
            if words[0] in texts:
                raise InputError(
                    f"{path}: line {number} repeats the id '{words[0]}'; without ids, use --no-ids"
                )
            texts[words[0]] = " ".join(words[1:])
    return texts


def write_transcripts(path: Path, texts: Iterable[tuple[str, str]]) -> None:
    write_text(path, "".join(f"{name} {text}\n" for name, text in texts))


def score_files(
    metric: str,
    references: Path,
    hypotheses: Path,
    language: str = "en",
    with_ids: bool = True,
    against: Path | None = None,
    recogniser: str | None = None,
    sources: Path | None = None,
    model: str | None = None,
) -> Score:
    language = language.lower().replace("_", "-")
    scorer = registry.get("metrics", metric)(language, model)
    systems = [hypotheses, *filter(None, [against])]
    if scorer.compares_audio:
        real = _recordings(references)
        made = [_in_order(each, _recordings(each), real, "a recording of") for each in systems]
        return score(scorer, list(real.values()), made[0], made[1] if against else None)
    truth = read_transcripts(references, with_ids)
    if not any(truth.values()):
        raise InputError(f"{references}: holds no text")
    if not with_ids:
        while not truth[str(len(truth))]:  # Empty lines at the end are no sentences.
            truth.popitem()
    originals = _written(sources, truth, with_ids) if sources else None
    if any(path.is_dir() for path in systems):
        recogniser = recogniser or (
            _ENGLISH_RECOGNISER if language.partition("-")[0] == "en" else _OTHER_RECOGNISER
        )
    else:
        recogniser = None
    texts = [
        _heard(path, truth, language, recogniser)
        if recogniser and path.is_dir()
        else _written(path, truth, with_ids)
        for path in systems
    ]
    other = texts[1] if against else None
    return score(scorer, list(truth.values()), texts[0], other, recogniser, originals)


def _written(path: Path, truth: Mapping[str, str], with_ids: bool) -> list[str]:
    texts = read_transcripts(path, with_ids)
    what = "id" if with_ids else "line"
    if extra := [name for name, text in texts.items() if name not in truth and (with_ids or text)]:
        raise InputError(f"{path}: {what} {extra[0]} has no reference")
    return _in_order(path, texts, truth, what)


def _recordings(folder: Path) -> dict[str, Path]:
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".wav")
    if not files:
        raise InputError(f"{folder}: holds no .wav file")
    return {unicodedata.normalize("NFC", path.stem): path for path in files}


def _heard(folder: Path, truth: Mapping[str, str], language: str, recogniser: str) -> list[str]:
    paths = _in_order(folder, _recordings(folder), truth, "a .wav file for id")
    from transmodal.scoring.recognisers import load_recogniser, transcribe_files

    return transcribe_files(load_recogniser(recogniser), paths, language)


def _in_order[T](
    path: Path, found: Mapping[str, T], truth: Mapping[str, object], what: str
) -> list[T]:
    if missing := [name for name in truth if name not in found]:
        raise InputError(
            f"{path}: lacks {what} {missing[0]} ({len(missing)} of {len(truth)} are missing)"
        )
    return [found[name] for name in truth]
