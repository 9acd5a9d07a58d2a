"""Two repairs that fairseq's checkpoints need."""

import argparse
import shutil
from pathlib import Path

import torch
from fairseq.data import Dictionary
from fairseq.file_io import PathManager

from transmodal.files import atomic_file


def _copy_atomically(source: str, target: str, overwrite: bool = False) -> bool:
    with atomic_file(Path(target)) as partial:
        shutil.copyfile(source, partial)
    return True


def make_safe() -> None:
    # Lets PyTorch read the stored options while it still refuses to run pickled code.
    torch.serialization.add_safe_globals([argparse.Namespace, Dictionary])
    # fairseq copies over checkpoint_last.pt in place, so a kill just then would lose the run.
    PathManager.copy = staticmethod(_copy_atomically)
