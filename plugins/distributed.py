"""The repairs that fairseq needs to train on several processes."""

import multiprocessing
import os
from typing import Any

import torch
from fairseq.distributed import utils
from fairseq.distributed.legacy_distributed_data_parallel import LegacyDistributedDataParallel
from fairseq.trainer import Trainer

from transmodal.runtime import die_with_parent

_load_checkpoint = Trainer.load_checkpoint
_all_reduce_grads = LegacyDistributedDataParallel.all_reduce_grads


def _load_on_each_process(trainer: Trainer, *args: Any, **options: Any) -> Any:
    """fairseq would send the others a pickle, which PyTorch refuses to open."""
    trainer.cfg.checkpoint.load_checkpoint_on_all_dp_ranks = True
    return _load_checkpoint(trainer, *args, **options)


def _reduce_in_any_layout(model: LegacyDistributedDataParallel) -> None:
    """fairseq fails on channels-last weights."""
    strided = [
        each for each in model.parameters() if each.requires_grad and not each.is_contiguous()
    ]
    for each in strided:
        each.grad = each.new_zeros(each.shape) if each.grad is None else each.grad.contiguous()
    _all_reduce_grads(model)
    for each in strided:  # Fused optimisers take a gradient to be laid out like its weight.
        each.grad = torch.empty_like(each).copy_(each.grad)


def _join_launcher(cfg: Any) -> None:
    """fairseq's own divides by the number of GPUs, which may be none."""
    cfg.distributed_init_method, cfg.distributed_no_spawn = "env://", True
    cfg.distributed_world_size = int(os.environ["WORLD_SIZE"])
    cfg.distributed_rank = int(os.environ["RANK"])
    cfg.device_id = cfg.distributed_rank % max(torch.cuda.device_count(), 1)


def repair() -> None:
    utils._infer_torch_distributed_launch_init = _join_launcher
    Trainer.load_checkpoint = _load_on_each_process
    LegacyDistributedDataParallel.all_reduce_grads = _reduce_in_any_layout
    # fairseq spawns a process for each GPU, whose data loaders would have to pickle open shards.
    multiprocessing.set_start_method("fork", force=True)
    if "TORCHELASTIC_RUN_ID" in os.environ:  # torchrun's processes would outlive its `kill -9`.
        die_with_parent()
