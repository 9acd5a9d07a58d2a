"""Commands that describe the installation."""

from argparse import ArgumentParser, Namespace

from transmodal import registry
from transmodal.cli import Action


def list_registered(parser: ArgumentParser) -> Action:
    """list everything that is registered"""

    def show(_: Namespace) -> None:
        for kind in registry.KINDS:
            print(f"{kind}: {', '.join(registry.names(kind)) or '-'}")

    return show


def plugin_dir(parser: ArgumentParser) -> Action:
    """print the folder to give fairseq as --user-dir"""
    return lambda _: print(registry.plugin_dir())
