"""The command behind every egs/<corpus>/<recipe>/run.sh."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from transmodal.cli import Action


def run(parser: ArgumentParser) -> Action:
    """run a recipe's numbered stages"""
    add = parser.add_argument
    add("name", metavar="CORPUS/RECIPE", help="such as phrases/s2st")
    add("--stage", type=int, default=1, metavar="N", help="the first stage to run")
    add("--stop-stage", "--stop_stage", type=int, metavar="M", help="the last stage to run")
    add("--corpus", type=Path, metavar="PATH", help="where the raw data is")
    add("--exp", type=Path, metavar="DIR", help="default: exp/CORPUS/RECIPE/CONFIG")
    add(
        "--config",
        default="mini",
        metavar="NAME_OR_FILE",
        help="tiny, mini (default), paper or a file",
    )
    add(
        "--set",
        action="append",
        default=[],
        dest="overrides",
        metavar="KEY=VALUE",
        help="change one config value",
    )
    add("--init", metavar="BUNDLE", help="fine-tune this model")
    add("--nj", type=int, metavar="N", help="jobs that share a stage's shards (default: threads)")
    add("--ngpu", type=int, metavar="N", help="GPUs to train on, per node (default: all)")
    add("--nodes", type=int, default=1, metavar="N", help="Slurm nodes to train on")
    add("--processes", type=int, default=1, metavar="N", help="CPU processes to train on, per node")
    add("--slurm", action="store_true", help="send shards and training to Slurm")
    add(
        "--slurm-option",
        action="append",
        default=[],
        dest="slurm_options",
        metavar="KEY=VALUE",
        help="for sbatch and srun, such as partition=gpu",
    )
    add(
        "--dry-run",
        "--dry_run",
        action="store_true",
        help="only show the stages and their commands",
    )

    def start(arguments: Namespace) -> None:
        from transmodal.config import field_values
        from transmodal.running import Run

        field_values(Run, arguments).start()

    return start
