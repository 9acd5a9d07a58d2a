"""The fairseq user directory: `fairseq-train --user-dir plugins`.

fairseq imports tasks/ and models/ by itself; everything else is imported here.
"""

from transmodal import registry
from transmodal.runtime import collect_garbage_less, keep_freed_memory

from . import checkpoints, distributed, optimizers  # noqa: F401
from .criterions import (  # noqa: F401
    lip_losses,
    parallel_loss,
    residual_loss,
    speaker_loss,
    summed_hubert,
    vocoder_loss,
)

keep_freed_memory()
collect_garbage_less()
checkpoints.make_safe()
distributed.repair()
for _name in registry.names("fairseq"):
    registry.get("fairseq", _name)
