"""The `transmodal` command. Subcommands are registered, and import heavy libraries only to run."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence

from transmodal import registry
from transmodal.errors import InputError

# A registered command adds its options to a parser and returns the function that carries it out.
Action = Callable[[argparse.Namespace], int | None]


def report_error(error: Exception) -> None:
    print(f"transmodal: {error}", file=sys.stderr)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="transmodal", description="Turn one modality into another."
    )
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in registry.names("commands"):
        configure = registry.get("commands", name)
        command = commands.add_parser(name, help=configure.__doc__, description=configure.__doc__)
        command.set_defaults(action=configure(command))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    from transmodal.runtime import collect_garbage_less, keep_freed_memory

    keep_freed_memory()
    collect_garbage_less()
    try:
        return int(arguments.action(arguments) or 0)
    except InputError as error:
        report_error(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        report_error(InputError(f"{error.filename}: {error.strerror}") if error.filename else error)
    except KeyboardInterrupt:
        return 130
    return 1
