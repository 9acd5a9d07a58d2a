"""The import command."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Collection, Sequence
from dataclasses import fields
from pathlib import Path

from transmodal.cli import Action
from transmodal.errors import InputError


def import_checkpoints(parser: ArgumentParser) -> Action:
    """make a bundle from others' checkpoints, without running their pickled code"""
    parser.add_argument("-o", "--out", required=True, type=Path, help="the bundle's new folder")
    add = parser.add_argument_group("units").add_argument
    add("--hubert", type=Path, metavar="F", help="a fairseq checkpoint")
    add("--layer", type=int, metavar="N", help="the one clustered, counting from 1")
    add("--kmeans", type=Path, metavar="F", help="from joblib, or a .npy")
    add("--collapse", action=BooleanOptionalAction, help="merge repeats (default: as published)")
    add = parser.add_argument_group("translator").add_argument
    add("--translator", type=Path, metavar="F", help="a Ko_utut or UTUT checkpoint")
    add("--dictionary", type=Path, metavar="F", help="its dict.txt, which Ko_utut needs")
    add("--languages", nargs="+", metavar="L", help="UTUT's, in order, if it does not store them")
    add = parser.add_argument_group("vocoder").add_argument
    add("--vocoder", type=Path, metavar="F", help="a unit HiFi-GAN generator")
    add("--vocoder-config", type=Path, metavar="F", help="default: config.json beside it")
    add("--vocoder-language", metavar="L", help="the one that it speaks; AV2AV has several")
    add("--speaker-encoder", type=Path, metavar="F", help="AV2AV's LSTM encoder")
    add("--speaker-id", type=int, metavar="N", help="the voice to keep, from a table of speakers")
    add = parser.add_argument_group("a lip reader, instead").add_argument
    add("--lip-reader", type=Path, metavar="F", help="an auto_avsr or CNVSRC checkpoint")
    add("--units", type=Path, metavar="F", help="its `token id` lines")
    add("--language", metavar="L", help="default: zh for Chinese units, else en")
    add("--language-model", type=Path, metavar="F", help="ESPnet's Transformer LM, on those units")
    add = parser.add_argument_group("an audio-visual encoder, instead").add_argument
    add("--avhubert", type=Path, metavar="F", help="a pre-trained or fine-tuned checkpoint")
    return _run


def _run(arguments: Namespace) -> None:
    options = {name: each for name, each in vars(arguments).items() if each is not None}
    out, _ = options.pop("out"), options.pop("action")
    if "lip_reader" in options:
        _require(options, ["lip_reader", "units"], ["language", "language_model"])
        from transmodal.lips.importing import import_lip_reader

        print(import_lip_reader(options.pop("lip_reader"), folder=out, **options))
    elif "avhubert" in options:
        _require(options, ["avhubert"], [])
        from transmodal.lips.clusters.importing import import_avhubert

        print(import_avhubert(options["avhubert"], out))
    elif "hubert" in options:
        from transmodal.speech.importing import Import

        _require(options, ["hubert", "layer", "kmeans"], [each.name for each in fields(Import)])
        print(Import(**options).write(out))
    else:
        raise InputError("give --hubert, --lip-reader or --avhubert")


def _require(given: Collection[str], needed: Sequence[str], allowed: Sequence[str]) -> None:
    def flag(name: str) -> str:
        return f"--{name.replace('_', '-')}"

    if missing := [name for name in needed if name not in given]:
        raise InputError(f"{flag(needed[0])} needs {flag(missing[0])}")
    if foreign := [name for name in given if name not in (*needed, *allowed)]:
        raise InputError(f"{flag(foreign[0])} does not go with {flag(needed[0])}")
