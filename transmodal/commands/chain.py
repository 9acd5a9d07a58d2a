"""The chain commands."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from transmodal.cli import Action, report_error
from transmodal.errors import InputError

_PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff")


def chain(parser: ArgumentParser) -> Action:
    """use a multimodal chain: transcribe, say, caption or retrieve"""
    commands = parser.add_subparsers(metavar="COMMAND", dest="use", required=True)
    for name, about in {
        "transcribe": "print `stem TAB text` for each recording",
        "say": "speak a text",
        "caption": "print `stem TAB text` for each picture",
        "retrieve": "print `path TAB similarity` for the pictures that best fit a text",
    }.items():
        add = commands.add_parser(name, help=about, description=about).add_argument
        if name in ("say", "retrieve"):
            add("text")
        if name == "say":
            add("-o", "--output", required=True, type=Path, metavar="OUT.wav")
            add("--overwrite", action="store_true")
        else:
            add(
                "inputs",
                nargs="+",
                type=Path,
                metavar="AUDIO" if name == "transcribe" else "PICTURE",
            )
        if name == "retrieve":
            add("--top", type=int, default=10, metavar="N", help="default: %(default)s")
        elif name != "say":
            add("--beam", type=int, help="default: the bundle's")
        add("--model", required=True)
        add("--device", help="cpu or cuda (default: cuda if present)")
    return _run


def _pictures(inputs: list[Path]) -> list[Path]:
    """A folder stands for the pictures below it."""
    found = []
    for path in inputs:
        below = [each for each in sorted(path.rglob("[!.]*")) if each.suffix.lower() in _PICTURES]
        if path.is_dir() and not below:
            raise InputError(f"{path}: has no pictures")
        found += below or [path]
    return found


def _run(given: Namespace) -> int:
    from transmodal.bundle import Bundle

    bundle = Bundle.open(given.model)
    if (kind := bundle.config.get("system")) != "chain":
        raise InputError(f"{given.model}: is a {kind} model, not a chain")
    if given.use == "say" and given.output.exists() and not given.overwrite:
        raise InputError(f"{given.output}: already exists; --overwrite replaces it")
    from transmodal.chain.system import Chain
    from transmodal.media import write_wav

    system = Chain(bundle, given.device, vars(given).get("beam"))
    if given.use == "say":
        write_wav(given.output, [system.say(given.text)])
    elif given.use == "retrieve":
        for path, score in system.retrieve(given.text, _pictures(given.inputs))[
            : max(given.top, 0)
        ]:
            print(f"{path}\t{score:.3f}")
    elif given.use == "caption":
        return _print_each(system, "captioner", system.seen, _pictures(given.inputs))
    else:
        return _print_each(system, "asr", system.heard, given.inputs)
    return 0


def _print_each(system: Any, component: str, read: Callable[[Path], Any], paths: list[Path]) -> int:
    readable = []

    def inputs() -> Iterator[Any]:
        for path in paths:
            try:
                content = read(path)
            except InputError as error:
                report_error(error)
            else:
                readable.append(path)
                yield content

    for index, text in enumerate(system.written(component, inputs())):
        print(f"{readable[index].stem}\t{text}", flush=True)
    return int(len(readable) < len(paths))
