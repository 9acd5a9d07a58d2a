"""Runs in COMET's own environment, so it imports nothing of ours."""

import functools
import json
import logging
import sys
import warnings
from pathlib import Path


def main(checkpoint: str, samples: str, scores: str) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    vars(functools)["_HashedSeq"] = tuple  # COMET imports it, and Python 3.14 has none.
    import torch
    from comet import load_from_checkpoint

    try:
        model = load_from_checkpoint(checkpoint)
    except Exception as error:  # COMET raises bare exceptions.
        Path(scores).write_text(json.dumps({"error": str(error).strip().partition("\n")[0]}))
        return
    gpus = int(torch.cuda.is_available())
    found = model.predict(json.loads(Path(samples).read_bytes()), 16, gpus)
    Path(scores).write_text(json.dumps({"scores": found.scores}))


if __name__ == "__main__":
    main(*sys.argv[1:])
