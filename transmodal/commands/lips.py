"""The lipread command."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transmodal import load
from transmodal.bundle import Bundle
from transmodal.cli import Action, report_error
from transmodal.errors import InputError
from transmodal.files import write_text


def lipread(parser: ArgumentParser) -> Action:
    """print what is said in videos, read from the lips"""
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="CLIP")
    add("--model", required=True, action="append", help="a bundle; give several to fuse them")
    add("--fusion", choices=["score", "rover"], default="score")
    add("--srt", type=Path, metavar="DIR", help="also write DIR/<stem>.srt")
    add("--overwrite", action="store_true", help="replace subtitles that exist")
    add("--cache", type=Path, metavar="DIR", help="keep face tracks here, for later calls")
    add("--beam", type=int, help="default: the bundle's, as for the weights")
    add("--ctc-weight", type=float, metavar="W")
    add("--lm-weight", type=float, metavar="W")
    add("--no-sound", action="store_true", help="keep a cluster model from listening")
    add("--device", help="cpu or cuda (default: cuda if present)")
    return _run


def _run(given: Namespace) -> int:
    for model in given.model:
        if (system := Bundle.open(model).config.get("system")) not in ("lipread", "clusters"):
            raise InputError(f"{model}: is a {system} model, which cannot read lips")
    if system == "clusters" and all(path.suffix.lower() == ".km" for path in given.inputs):
        return _translate_files(_reader(given), given.inputs)
    subtitles = _subtitle_paths(given.inputs, given.srt, given.overwrite) if given.srt else {}
    from transmodal.lips.reading import Videos, srt
    from transmodal.runtime import cores

    # The faces are followed while PyTorch and the model load.
    with Videos(given.inputs, given.cache, min(cores(), 1 + len(given.inputs))) as videos:
        reader, status = _reader(given), 0
        for path, cues in zip(given.inputs, reader.read_all(videos), strict=True):
            if isinstance(cues, InputError):
                report_error(cues)
                status = 1
                continue
            print(f"{path.stem}\t{reader.joined(cues)}", flush=True)
            if subtitles:
                write_text(subtitles[path], srt(cues))
    return status


def _translate_files(reader: Any, paths: Sequence[Path]) -> int:
    for path in paths:
        for number, text in enumerate(reader.translate_file(path), 1):
            print(f"{path.stem}-{number}\t{text}")
    return 0


def _reader(given: Namespace) -> Any:
    options = {name: vars(given)[name] for name in ("device", "beam", "ctc_weight", "lm_weight")}
    readers = [load(model, **options) for model in given.model]
    readers[0].listens &= not given.no_sound
    from transmodal.lips.system import Fusion

    return Fusion(readers, given.fusion) if len(readers) > 1 else readers[0]


def _subtitle_paths(inputs: Sequence[Path], folder: Path, overwrite: bool) -> dict[Path, Path]:
    from transmodal.outputs import plan_outputs

    paths = {}
    for path, output in plan_outputs(inputs, folder, ".srt", overwrite):
        if isinstance(output, InputError):
            raise output
        paths[path] = output
    return paths
