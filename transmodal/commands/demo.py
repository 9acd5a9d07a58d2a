"""The demo command."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from transmodal.cli import Action


def demo(parser: ArgumentParser) -> Action:
    """serve a web page with a tab for each model"""
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL")
    add("--host", default="127.0.0.1", help="default: %(default)s, which only this machine reaches")
    add("--port", type=int, help="default: the first free one from 7860")
    add("--database", type=Path, help="show the predictions that `water serve` stores there")
    add("--device", help="cpu or cuda (default: cuda if present)")
    return _run


def _run(given: Namespace) -> None:
    import signal
    import sys
    import threading

    from transmodal.demo.page import serving

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that the uploads are deleted.
    with serving(given.models, given.host, given.port, given.database, given.device) as address:
        print(f"Open {address} (Ctrl+C stops)", flush=True)
        threading.Event().wait()
