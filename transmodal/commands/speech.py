"""Commands that use a speech translation bundle."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transmodal.cli import Action, report_error
from transmodal.errors import InputError

if TYPE_CHECKING:
    from transmodal.speech.batch import Batch, Outcome


def _batch_command(
    parser: ArgumentParser,
    work: "Callable[[Batch, Namespace], Iterable[Outcome]]",
    speaks: bool = True,
) -> Action:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IN")
    parser.add_argument("--model", required=True, help="a bundle's folder or hub name")
    parser.add_argument(
        "--out-dir", required=True, type=Path, help="outputs keep their inputs' stems"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.add_argument("--device", help="cpu or cuda (default: cuda if present)")
    if speaks:
        parser.add_argument(
            "--voice", type=Path, metavar="WAV", help="a recording of the voice to use"
        )

    def run(arguments: Namespace) -> int:
        from transmodal.bundle import Bundle

        bundle = Bundle.open(arguments.model)  # First, so that a typing error is told at once.
        from transmodal.speech.batch import Batch
        from transmodal.speech.system import SpeechTranslator

        names = ("device", "precision", "beam")
        options: dict[str, Any] = {
            name: getattr(arguments, name) for name in names if name in arguments
        }
        batch = Batch(
            SpeechTranslator(bundle, **options),
            arguments.inputs,
            arguments.out_dir,
            arguments.overwrite,
        )
        status = 0
        for outcome in work(batch, arguments):
            if isinstance(outcome, InputError):
                report_error(outcome)
                status = 1
            else:
                print(outcome, flush=True)
        return status

    return run


def translate(parser: ArgumentParser) -> Action:
    """translate speech into speech of another language"""
    parser.add_argument("--to", required=True, metavar="LANG")
    parser.add_argument(
        "--from", dest="source", metavar="LANG", help="default: the likeliest other language"
    )
    parser.add_argument("--beam", type=int, help="default: the bundle's")
    parser.add_argument("--precision", choices=["int8", "fp32"], default="int8")
    return _batch_command(
        parser, lambda batch, given: batch.translate(given.to, given.source, given.voice)
    )


def resynthesize(parser: ArgumentParser) -> Action:
    """turn speech into units and back into speech"""
    return _batch_command(parser, lambda batch, given: batch.resynthesize(given.voice))


def units(parser: ArgumentParser) -> Action:
    """turn speech into unit files"""
    return _batch_command(parser, lambda batch, _: batch.units(), speaks=False)


def speak(parser: ArgumentParser) -> Action:
    """turn unit files into speech"""
    return _batch_command(parser, lambda batch, given: batch.speak(given.voice))
