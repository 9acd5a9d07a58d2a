"""The scoring command."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from transmodal import registry
from transmodal.cli import Action


def score(parser: ArgumentParser) -> Action:
    """score text or speech against references, with a bootstrap interval"""
    add = parser.add_argument
    add("metric", choices=registry.names("metrics"))
    add(
        "--ref",
        required=True,
        type=Path,
        metavar="F",
        help="lines of `id text`; for speaker, a folder",
    )
    add("--hyp", required=True, type=Path, metavar="F", help="the same, or a folder of <id>.wav")
    add("--src", type=Path, metavar="F", help="the source texts, for comet")
    add("--model", help="comet's folder or hub name; speaker's KIND:MODEL")
    add("--against", type=Path, metavar="F", help="a second system, for a paired test")
    add("--lang", default="en", metavar="L", help="default: en")
    add("--no-ids", action="store_true", help="the files are aligned by line")
    add("--recogniser", metavar="KIND:MODEL", help="such as whisper:openai/whisper-small")
    add("--json", action="store_true")

    def run(given: Namespace) -> None:
        from transmodal.scoring.files import score_files

        result = score_files(
            given.metric,
            given.ref,
            given.hyp,
            given.lang,
            not given.no_ids,
            given.against,
            given.recogniser,
            given.src,
            given.model,
        )
        values = {name: value for name, value in asdict(result).items() if value is not None}
        print(json.dumps(values, ensure_ascii=False) if given.json else result)

    return run
