"""The import command."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields
from pathlib import Path

from transmodal.cli import Action


def import_checkpoints(parser: ArgumentParser) -> Action:
    """make a bundle from others' checkpoints, without running their pickled code"""
    parser.add_argument("-o", "--out", required=True, type=Path, help="the bundle's new folder")
    add = parser.add_argument_group("units").add_argument
    add("--hubert", required=True, type=Path, metavar="F", help="a fairseq checkpoint")
    add("--layer", required=True, type=int, metavar="N", help="the one clustered, counting from 1")
    add("--kmeans", required=True, type=Path, metavar="F", help="from joblib, or a .npy")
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

    def run(given: Namespace) -> None:
        from transmodal.speech.importing import Import

        options = {field.name: getattr(given, field.name) for field in fields(Import)}
        print(Import(**options).write(given.out))

    return run
