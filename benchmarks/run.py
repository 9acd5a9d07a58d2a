"""Times transmodal beside its peers, in one run: `python benchmarks/run.py NAME [--json]`.

The top-level `ratios` maps each case to the peer's time divided by ours.
"""

import argparse
import importlib
import json
import logging
import platform
from pathlib import Path

from transmodal.runtime import cores, keep_freed_memory

BENCHMARKS = (
    "all",
    "beam",
    "lipread",
    "inference",
    "one-pass",
    "reorder",
    "s2st",
    "scale",
    "score",
    "train",
    "translate",
    "units",
    "video",
    "vocoder",
    "water",
)
_MODULES = {"all": "everything", "one-pass": "one_pass"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--repeats", type=int, default=2, help="the best of these runs counts")
    parser.add_argument(
        "--exp",
        type=Path,
        help="a finished experiment, for inference, lipread and video; for all, their root",
    )
    parser.add_argument("--corpus", type=Path, help="reorder: a folder of CoNLL-U treebanks")
    parser.add_argument("--reorderer", default="parser", help="reorder: KIND[:MODEL]")
    parser.add_argument("--sentences", type=int, help="reorder: only the first so many")
    parser.add_argument("--device", default="cpu", help="translate, units, vocoder, video: or cuda")
    parser.add_argument("--only", default="", help="all: the cases whose names match this pattern")
    parser.add_argument("--hours", nargs=2, type=float, default=[6, 24], help="scale: of speech")
    parser.add_argument("--updates", type=int, default=20, help="scale: for each network")
    parser.add_argument("--set", action="append", default=[], help="scale: as for the recipe")
    arguments = parser.parse_args()
    keep_freed_memory()
    logging.basicConfig()  # Or importing fairseq would turn on every debug line.
    results = importlib.import_module(_MODULES.get(arguments.name, arguments.name)).run(arguments)
    results["machine"] = {
        "cores": cores(),
        "processor": platform.machine(),
        "device": arguments.device,
    }
    if arguments.json:
        print(json.dumps(results, indent=2))
    else:
        for group, values in results.items():
            print(f"{group}:", *(f"  {name}: {value}" for name, value in values.items()), sep="\n")


if __name__ == "__main__":
    main()
