"""What stands before `fairseq-train` to run it on several processes: torchrun or srun."""

import os
import sys

from transmodal.running import Run


def process_count(run: Run) -> int:
    return run.nodes * (run.ngpu or run.processes)


def launcher(run: Run) -> list[str]:
    each = process_count(run) // run.nodes
    if run.trains_by_slurm:
        gpus = [f"--gpus-per-node={run.ngpu}"] if run.ngpu else []
        own = [f"--{option}" for option in run.slurm_options]
        tasks = [f"--nodes={run.nodes}", f"--ntasks-per-node={each}", "--kill-on-bad-exit"]
        return ["srun", *tasks, *gpus, *own, "python", "-m", __name__]
    if each > 1:
        return ["torchrun", "--standalone", f"--nproc-per-node={each}", "--no-python"]
    return []


def _become_slurm_task(command: list[str]) -> None:
    """fairseq's own reading of Slurm's variables needs GPUs, and a port that no job shares."""
    if int(os.environ["SLURM_NTASKS"]) > 1:
        from submitit.helpers import TorchDistributedEnvironment

        os.environ["SUBMITIT_EXECUTOR"] = "slurm"  # Else it knows only jobs that it submitted.
        chosen = os.environ.get("MASTER_ADDR")
        TorchDistributedEnvironment().export(set_cuda_visible_devices=False, overwrite=True)
        os.environ["MASTER_ADDR"] = chosen or os.environ["MASTER_ADDR"]
    os.execvp(command[0], command)


if __name__ == "__main__":
    _become_slurm_task(sys.argv[1:])
