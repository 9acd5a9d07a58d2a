"""COMET, through its own library. That needs transformers 4, so it runs in another process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from transmodal import hub
from transmodal.errors import InputError
from transmodal.files import read_json, write_json
from transmodal.scoring.metrics import Counts, Metric
from transmodal.side_environment import side_python

_LIBRARY = "unbabel-comet==2.2.7"
# Its own pins of NumPy and protobuf do not run on Python 3.14.
_NEEDS = ("entmax", "pandas", "pytorch-lightning", "torchmetrics", "transformers<5")
_CHECKPOINT = "checkpoints/model.ckpt"


def comet_python() -> Path:
    return side_python("comet", _LIBRARY, _NEEDS)


class Comet(Metric):
    normalises: ClassVar[bool] = False
    default_model: ClassVar[str | None] = "Unbabel/wmt22-comet-da"

    def counts(
        self, references: Sequence[Any], hypotheses: Sequence[Any], sources: Sequence[str] | None
    ) -> Sequence[Sequence[float]]:
        if sources is None:
            raise InputError("comet judges a translation by its source too: give --src")
        checkpoint = hub.folder(self.model, ["hparams.yaml", _CHECKPOINT]) / _CHECKPOINT
        if not checkpoint.is_file():
            raise InputError(f"{self.model}: not a COMET model: it has no {_CHECKPOINT}")
        triples = zip(sources, hypotheses, references, strict=True)
        with tempfile.TemporaryDirectory() as folder:
            samples, scores = Path(folder, "samples.json"), Path(folder, "scores.json")
            write_json(samples, [{"src": src, "mt": mt, "ref": ref} for src, mt, ref in triples])
            worker = Path(__file__).with_name("comet_worker.py")
            # The checkpoint is a pickle. This makes PyTorch refuse any code in it.
            environment = os.environ | {"TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1"}
            command = [comet_python(), "-I", worker, checkpoint, samples, scores]
            done = subprocess.run(list(map(str, command)), stdout=sys.__stderr__, env=environment)
            if done.returncode:
                raise InputError(f"{self.model}: COMET failed with status {done.returncode}")
            answer = read_json(scores)
        if "error" in answer:
            raise InputError(f"{self.model}: COMET cannot load it: {answer['error']}")
        return [[each, 1] for each in answer["scores"]]

    def value(self, totals: Counts) -> float:
        return float(totals[0] / totals[1])

    def signature(self) -> str:
        return f"{_LIBRARY.replace('==', ':')}|model:{self.model}"
