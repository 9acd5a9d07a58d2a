"""A request to run a recipe, as `transmodal run` and Python both make it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from transmodal import registry
from transmodal.errors import InputError
from transmodal.jobs import Jobs
from transmodal.runtime import cores
from transmodal.stages import Experiment, Stage


class Recipe(Protocol):
    """Registered in `transmodal.recipes`. Building one checks its config and writes nothing."""

    def __init__(self, run: Run, experiment: Experiment) -> None: ...

    def stages(self) -> Sequence[Stage]: ...

    def closing_words(self) -> str:
        """What to tell the user when every stage is done."""


@dataclass(frozen=True)
class Run:
    name: str  # CORPUS/RECIPE
    stage: int = 1
    stop_stage: int | None = None
    corpus: Path | None = None
    exp: Path | None = None
    config: str = "mini"
    overrides: Sequence[str] = ()
    init: str | None = None
    nj: int | None = None
    ngpu: int | None = None
    nodes: int = 1
    dry_run: bool = False
    processes: int = 1  # That train on each node, without GPUs.
    slurm: bool = False
    slurm_options: Sequence[str] = ()  # Such as partition=gpu.

    @property
    def corpus_name(self) -> str:
        return self.name.partition("/")[0]

    @property
    def jobs(self) -> int:
        return cores() if self.nj is None else self.nj

    @property
    def folder(self) -> Path:
        return Path(self.exp or Path("exp", self.name, Path(self.config).stem))

    def recipe(self, experiment: Experiment) -> Recipe:
        recipe: Recipe = registry.get("recipes", self.name.partition("/")[2])(self, experiment)
        return recipe

    def _check(self) -> None:
        if self.name.count("/") != 1:
            raise InputError(f"{self.name}: expected CORPUS/RECIPE, such as phrases/s2st")
        if min(self.jobs, self.nodes, self.processes) < 1 or (self.ngpu or 0) < 0:
            raise InputError(
                "--nj, --nodes and --processes must be 1 or more, and --ngpu 0 or more"
            )
        if self.processes > 1 and self.ngpu:
            raise InputError("--processes is for CPUs; with --ngpu, each GPU gets one process")
        if self.nodes > 1 and self.ngpu is None and self.processes == 1:
            raise InputError("--nodes needs --ngpu, the number of GPUs on each node")
        if self.slurm_options and not self.trains_by_slurm:
            raise InputError("--slurm-option needs --slurm or --nodes")
        if self.trains_by_slurm and not self.dry_run and not shutil.which("srun"):
            raise InputError("--slurm and --nodes need Slurm, but srun is not on PATH")

    @property
    def trains_by_slurm(self) -> bool:
        return self.slurm or self.nodes > 1

    def start(self) -> Path:
        """Run the stages, and return the experiment folder."""
        self._check()
        experiment = Experiment(self.folder)
        recipe = self.recipe(experiment)
        jobs = Jobs(self, experiment)
        stages = [replace(each, run=partial(jobs.run_stage, each)) for each in recipe.stages()]
        last = len(stages) if self.stop_stage is None else min(self.stop_stage, len(stages))
        if not max(self.stage, 1) <= last:
            raise InputError(
                f"no stage lies in that range: {self.name} has stages 1 to {len(stages)}"
            )
        self._protect_inputs(stages)
        if self.dry_run:
            experiment.describe(stages, self.stage, last)
        else:
            experiment.run(stages, self.stage, last)
            if last == len(stages):
                print(recipe.closing_words())
        return experiment.folder

    def _protect_inputs(self, stages: Sequence[Stage]) -> None:
        for given in (Path(each) for each in (self.corpus, self.init) if each):
            for output in (output for stage in stages for output in stage.outputs):
                if given.resolve().is_relative_to(output.resolve()):
                    raise InputError(f"{given}: this run would replace it; choose another --exp")
