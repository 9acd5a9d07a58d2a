"""Shares a stage's shards among jobs: local processes, or a Slurm array.

A job builds the recipe again and runs the stage, which finds its earlier work done. When that
reaches the shards, the job writes its own and stops.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any

from transmodal.errors import InputError
from transmodal.files import write_json
from transmodal.runtime import cores, die_with_parent, keep_freed_memory, progress
from transmodal.shards import sharing
from transmodal.stages import Experiment, Stage

if TYPE_CHECKING:
    from transmodal.running import Run

_TRIES = 3
_SLURM_JOBS = 16  # Unless --nj says.


class Jobs:
    def __init__(self, run: Run, experiment: Experiment) -> None:
        self._run, self._experiment = run, experiment
        self._count = run.nj or (_SLURM_JOBS if run.slurm else 1)
        self._logs = experiment.folder / "jobs"

    def run_stage(self, stage: Stage) -> None:
        token = sharing.set(partial(self._share, stage))
        try:
            stage.run()
        finally:
            sharing.reset(token)

    def _share(self, stage: Stage, missing: Sequence[Path]) -> Sequence[Path]:
        if not self._run.slurm and min(self._count, len(missing)) < 2:
            return missing
        for _ in range(_TRIES):
            if missing:
                requests = self._requests(stage, missing)
                self._wait(requests, missing)
                missing = [path for path in missing if not path.exists()]
        if missing:
            raise InputError(f"{missing[0]}: its job died {_TRIES} times; see {self._logs}")
        return []

    def _requests(self, stage: Stage, shards: Sequence[Path]) -> list[Path]:
        count, run = min(self._count, len(shards)), self._run
        paths = {name: str(each) for name in ("corpus", "exp") if (each := getattr(run, name))}
        requests = [self._logs / f"{stage.name}.{job + 1}.json" for job in range(count)]
        for job, request in enumerate(requests):
            request.with_suffix(".refusal").unlink(missing_ok=True)
            values = {
                "run": asdict(run) | paths | {"nj": None if run.slurm else cores() // count or 1},
                "stage": stage.name,
                "key": self._experiment.key_of(stage.name),
                "shards": list(map(str, shards[job::count])),
            }
            request.parent.mkdir(exist_ok=True)
            request.write_text(json.dumps(values, default=str))
        return requests

    def _wait(self, requests: Sequence[Path], shards: Sequence[Path]) -> None:
        commands = [[sys.executable, "-m", __name__, str(each)] for each in requests]
        start = self._in_slurm if self._run.slurm else self._on_this_machine
        with start(commands) as have_ended, progress(None, "shards", len(shards)) as bar:
            is_over, started = False, monotonic()
            while not is_over:
                sleep(min(0.2 + (monotonic() - started) / 50, 20))  # To spare Slurm's controller.
                is_over = have_ended()
                bar.update(sum(map(Path.exists, shards)) - bar.n)
                for refusal in (each.with_suffix(".refusal") for each in requests):
                    if refusal.exists():
                        raise InputError(json.loads(refusal.read_bytes()))

    @contextmanager
    def _on_this_machine(self, commands: Sequence[list[str]]) -> Iterator[Callable[[], bool]]:
        threads = {"OMP_NUM_THREADS": str(cores() // len(commands) or 1)}
        children = []
        try:
            for command in commands:
                with Path(command[-1]).with_suffix(".log").open("a") as log:
                    options: dict[str, Any] = {"stdout": log, "stderr": log}
                    options |= {"env": os.environ | threads, "preexec_fn": die_with_parent}
                    children.append(subprocess.Popen(command, **options))
            yield lambda: all(child.poll() is not None for child in children)
        finally:
            for child in children:
                child.kill()
                child.wait()

    @contextmanager
    def _in_slurm(self, commands: Sequence[list[str]]) -> Iterator[Callable[[], bool]]:
        import submitit

        own = {
            name: value or True
            for name, _, value in (each.partition("=") for each in self._run.slurm_options)
        }
        executor = submitit.SlurmExecutor(self._logs)
        executor.update_parameters(
            job_name="transmodal",
            time=None,  # The partition's own, not submitit's five minutes.
            gpus_per_node=1 if self._run.ngpu else None,
            array_parallelism=len(commands),
            additional_parameters=own,
        )
        try:
            jobs = executor.submit_array([partial(subprocess.call, each) for each in commands])
        except submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused the jobs: {str(error).strip()[:300]}") from error
        array = jobs[0].job_id.partition("_")[0]

        def have_ended() -> bool:
            """submitit would ask sacct, which many clusters lack."""
            asked = ["squeue", "--me", "--noheader", "--format=%F"]
            queue = subprocess.run(asked, capture_output=True, text=True)
            return queue.returncode == 0 and array not in queue.stdout.split()

        try:
            yield have_ended
        finally:
            subprocess.run(["scancel", "--quiet", array])


class _ShareIsDone(BaseException):
    """Ends a job from within its stage."""


def _work(request: dict[str, Any]) -> None:
    from transmodal.running import Run

    run = Run(**request["run"])
    run = replace(run, corpus=run.corpus and Path(run.corpus), exp=run.exp and Path(run.exp))
    experiment, own = Experiment(run.folder), list(map(Path, request["shards"]))
    stages = run.recipe(experiment).stages()
    stage = next(each for each in stages if each.name == request["stage"])
    key = stage.key()

    def share(missing: Sequence[Path]) -> Iterator[Path]:
        for path in filter(own.__contains__, missing):
            # A queued job may outlive its run, and find that another has taken the folder.
            if not key == request["key"] == experiment.key_of(stage.name):
                raise InputError(f"{run.folder}: its settings or corpus changed during the run")
            yield path
        if all(map(Path.exists, own)):
            raise _ShareIsDone

    sharing.set(share)
    stage.run()


def _main(request: Path) -> None:
    keep_freed_memory()
    try:
        _work(json.loads(request.read_bytes()))
    except _ShareIsDone:
        pass
    except InputError as error:
        write_json(request.with_suffix(".refusal"), str(error))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
