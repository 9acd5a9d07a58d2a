"""Commands that use a speech translation bundle."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transmodal import load
from transmodal.cli import Action, report_error
from transmodal.errors import InputError

if TYPE_CHECKING:
    from transmodal.speech.batch import Batch, Outcome


def _load(arguments: Namespace) -> Any:
    given = {
        name: vars(arguments).get(name)
        for name in ("device", "precision", "beam", "source_voice", "iterations", "guidance")
    }
    return load(arguments.model, **{name: each for name, each in given.items() if each is not None})


def _print_outcomes(outcomes: Iterable[Outcome]) -> int:
    status = 0
    for outcome in outcomes:
        if isinstance(outcome, InputError):
            report_error(outcome)
            status = 1
        else:
            print(outcome, flush=True)
    return status


def _batch_command(
    parser: ArgumentParser,
    work: Callable[[Batch, Namespace], Iterable[Outcome]],
    speaks: bool = True,
) -> Action:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IN")
    parser.add_argument("--model", required=True, help="a bundle's folder or hub name, or cascade")
    parser.add_argument(
        "--out-dir", required=True, type=Path, help="outputs keep their inputs' stems"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.add_argument("--device", help="cpu or cuda (default: cuda if present)")
    parser.add_argument("--precision", choices=["int8", "fp32"], help="default: int8, for a bundle")
    if speaks:
        parser.add_argument(
            "--voice",
            type=Path,
            metavar="WAV",
            help="a recording of the voice to use instead of the source speaker's",
        )
    parser.add_argument(
        "--no-source-voice",
        dest="source_voice",
        action="store_const",
        const=False,
        help="use the clearest training voice, and keep nothing of the speaker's",
    )

    def run(arguments: Namespace) -> int:
        system = _load(arguments)  # First, so that a typing error is told at once.
        from transmodal.speech.batch import Batch

        batch = Batch(system, arguments.inputs, arguments.out_dir, arguments.overwrite)
        return _print_outcomes(work(batch, arguments))

    return run


def translate(parser: ArgumentParser) -> Action:
    """translate speech into speech of another language"""
    parser.add_argument("--to", required=True, metavar="LANG")
    parser.add_argument(
        "--from", dest="source", metavar="LANG", help="default: the likeliest other language"
    )
    parser.add_argument("--beam", type=int, help="default: the bundle's")
    parser.add_argument("--iterations", type=int, help="of a cmlm (default: the bundle's)")
    parser.add_argument("--guidance", type=float, help="its weight (default: the bundle's)")
    return _batch_command(
        parser, lambda batch, given: batch.translate(given.to, given.source, given.voice)
    )


def teach(parser: ArgumentParser) -> Action:
    """turn untranslated speech into a pairs.tsv, with the cascade's English"""
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="IN")
    add("--from", dest="source", required=True, metavar="LANG")
    add("--out-dir", required=True, type=Path, help="keeps what earlier calls taught")
    add("--model", default="cascade", help="cascade (default), or cascade:<Whisper model>")
    add("--voice", help="such as piper:en_US-john-medium")
    add("--beam", type=int)
    add("--device", help="cpu or cuda (default: cuda if present)")

    def run(given: Namespace) -> int:
        from transmodal.speech import cascade, teaching

        if not isinstance(teacher := _load(given), cascade.Cascade):
            raise InputError(f"{given.model}: only the cascade can teach")
        return _print_outcomes(
            teaching.teach(teacher, given.inputs, given.source, given.out_dir, given.voice)
        )

    return run


def resynthesize(parser: ArgumentParser) -> Action:
    """turn speech into units and back into speech"""
    return _batch_command(parser, lambda batch, given: batch.resynthesize(given.voice))


def units(parser: ArgumentParser) -> Action:
    """turn speech into unit files"""
    return _batch_command(parser, lambda batch, _: batch.units(), speaks=False)


def speak(parser: ArgumentParser) -> Action:
    """turn unit files into speech"""
    return _batch_command(parser, lambda batch, given: batch.speak(given.voice))
