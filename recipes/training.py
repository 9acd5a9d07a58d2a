"""The one trainer: a `fairseq-train` command, printed, run and resumed."""

import json
import os
import re
import shlex
import signal
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from transmodal import registry
from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.recipes.launching import launcher, process_count
from transmodal.running import Run
from transmodal.runtime import die_with_parent, progress

if TYPE_CHECKING:
    from torch import Tensor

_NEVER = 10**9
# Launchers go on to list their processes, and torchrun to raise an error of its own.
_CAUSE = re.compile(r"(\[rank\d+\]: )?(?!torch.distributed.elastic)[\w.]*(Error|Exception): ")


@dataclass
class TrainingSettings(Settings):
    updates: int
    batch_size: int
    max_tokens: int
    optimizer: Literal["muon", "adam", "adamw"]
    learning_rate: float
    schedule: Literal["linear", "cosine", "inverse_sqrt", "fixed"]
    warmup: int
    weight_decay: float
    save_every: int
    options: list[str]

    def check(self) -> None:
        self.require_positive(
            "updates", "batch_size", "max_tokens", "learning_rate", "warmup", "save_every"
        )


def require_fairseq() -> None:
    if find_spec("fairseq") is None:
        raise InputError("training needs fairseq: use ./run.sh, or install transmodal[train]")


def _flags(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        if value is not False and value is not None:
            yield f"--{name.replace('_', '-')}"
            if value is not True:
                yield str(value)


@dataclass(frozen=True)
class Training:
    data: Path
    folder: Path
    model: Mapping[str, Any]  # fairseq's options for the task, the model and the criterion.
    settings: TrainingSettings
    seed: int
    run: Run
    averaged: int = 1  # The weights are the mean of so many last checkpoints.

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint_last.pt"

    @property
    def _log(self) -> Path:
        return self.folder / "train.log"

    def command(self) -> list[str]:
        settings, gpus, processes = self.settings, self.run.ngpu, process_count(self.run)
        linear, cosine = settings.schedule == "linear", settings.schedule == "cosine"
        on_cpu = gpus == 0 or self.run.processes > 1
        options = {
            "user_dir": registry.plugin_dir(),
            **self.model,
            "optimizer": settings.optimizer,
            "adam_betas": "(0.9,0.98)" if settings.optimizer == "adam" else None,
            "lr": settings.learning_rate,
            "lr_scheduler": "polynomial_decay" if linear else settings.schedule,
            "total_num_update": settings.updates if linear else None,
            "warmup_updates": min(settings.warmup, settings.updates // 2) or int(not cosine),
            "weight_decay": settings.weight_decay,
            "clip_norm": self.model.get("clip_norm", 1),
            "max_update": settings.updates,
            "batch_size": settings.batch_size,
            "max_tokens": settings.max_tokens,
            "required_batch_size_multiple": 1,
            "num_workers": 0 if not gpus else 2,
            "seed": self.seed,
            "save_dir": self.folder,
            "save_interval_updates": settings.save_every,
            "keep_interval_updates": self.averaged,
            # Small corpora have short epochs, too many to validate and save after each.
            "save_interval": _NEVER,
            "validate_interval": _NEVER,
            "no_epoch_checkpoints": True,
            "log_format": "json",
            "log_interval": max(1, min(settings.updates // 20, 25)),
            "cpu": on_cpu,
            "distributed_world_size": processes if gpus is not None or on_cpu else None,
        }
        if on_cpu and processes > 1:
            options |= {"distributed_backend": "gloo", "ddp_backend": "legacy_ddp"}
        words = ["fairseq-train", str(self.data), *_flags(options), *settings.options]
        return [*launcher(self.run), *words]

    def is_finished(self) -> bool:
        return self._log.exists() and "| done training in" in self._log.read_text("utf-8")

    def start(self) -> None:
        """Train, continuing from the last checkpoint if there is one."""
        if self.is_finished():
            return
        require_fairseq()
        print(shlex.join(command := self.command()), flush=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        last_line = cause = ""
        with (
            self._log.open("a", buffering=1, encoding="utf-8") as log,
            progress(None, "training", self.settings.updates) as bar,
            open_trainer(command) as trainer,
        ):
            for line in trainer.stdout or ():
                log.write(line)
                last_line = line.strip() or last_line
                cause = last_line if _CAUSE.match(line) else cause
                if point := _logged_loss(line):
                    bar.set_postfix_str(f"{point[0]} loss {point[2]:.3f}", refresh=False)
                    bar.update(point[1] - bar.n)
        if trainer.returncode != 0:
            raise InputError(
                f"{self._log}: fairseq-train failed with status {trainer.returncode}: "
                f"{(cause or last_line)[:300]}"
            )

    def losses(self, name: str = "loss") -> dict[str, dict[int, float]]:
        """The `train` and `valid` loss, or another logged value, by update."""
        curves: dict[str, dict[int, float]] = {"train": {}, "valid": {}}
        with self._log.open(encoding="utf-8") as log:
            for part, update, loss in filter(None, (_logged_loss(line, name) for line in log)):
                curves[part][update] = loss
        return curves

    def weights(self) -> dict[str, Tensor]:
        from transmodal.pickles import network_weights, read_checkpoint

        def update(path: Path) -> int:
            return int(path.stem.rpartition("_")[2])

        saved = sorted(self.folder.glob("checkpoint_[0-9]*_[0-9]*.pt"), key=update)
        earlier = [path for path in saved if update(path) < self.settings.updates]
        last = read_checkpoint(self.checkpoint)
        if self.model.get("store_ema"):
            return network_weights({"model": last["extra_state"]["ema"]})
        weights = network_weights(last)
        for count, path in enumerate(earlier[::-1][: self.averaged - 1], 2):
            for name, value in network_weights(read_checkpoint(path)).items():
                if value.is_floating_point():
                    weights[name] = weights[name].lerp(value, 1 / count)
        return weights

    def best_weights(self) -> dict[str, Tensor]:
        """Those of the checkpoint with the least validation loss."""
        from transmodal.pickles import network_weights, read_checkpoint

        return network_weights(read_checkpoint(self.folder / "checkpoint_best.pt"))


def _logged_loss(line: str, name: str = "loss") -> tuple[str, int, float] | None:
    for logger, part, prefix in (("train_inner", "train", ""), ("valid", "valid", "valid_")):
        _, found, text = line.partition(f"| {logger} | {{")
        if found and text.rstrip().endswith("}"):
            values = json.loads("{" + text)
            if (value := values.get(prefix + name)) is not None:
                return part, int(values[f"{prefix}num_updates"]), float(value)
    return None


def open_trainer(command: list[str]) -> subprocess.Popen[str]:
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PATH": path},
        preexec_fn=partial(die_with_parent, signal.SIGTERM),  # srun passes that one on.
    )
