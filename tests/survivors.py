"""A tiny experiment of each recipe, trained on two processes and killed in each of its stages."""

import contextlib
import multiprocessing
import os
import signal
import time

from tests.forking import SERVER, ForkedTrainer, print_to
from transmodal.local.plant import simulate
from transmodal.recipes import training
from transmodal.running import Run
from transmodal.water.tables.writing import write_series

_BRIEF = "training={updates: 6, warmup: 1, save_every: 2}"
_FEW = "corpus={train: 10, valid: 2, test: 2}"
# By recipe: the corpus, and changes to `tiny`.
RECIPES = {
    "s2st": ("phrases", [_FEW, f"translator.{_BRIEF}", f"vocoder.{_BRIEF}"]),
    "vocoder": ("phrases", [_FEW, f"vocoder.{_BRIEF}", "speakers.encoder=ecapa"]),
    "diffnorm": (
        "phrases",
        [
            _FEW,
            *(f"{each}.{_BRIEF}" for each in ("diffnorm.vae", "diffnorm.diffusion", "translator")),
            f"vocoder.{_BRIEF}",
            "systems={cmlm: null, cmlm_diffnorm: null, cmlm_guided: null, ctc: null}",
            "systems.cmlm_diffnorm_guided={iterations: [1]}",
        ],
    ),
    "hubert": ("phrases", [_FEW, _BRIEF, "corpus.english_voices=['espeak:en-us']"]),
    "lipread": ("clips", [_BRIEF, f"language_model.{_BRIEF}", "talking_faces.count=10"]),
    "clusters": ("clips", [_BRIEF, f"pretraining.{_BRIEF}"]),
    "video": (
        "shapes",
        [
            "corpus={clips: 24, changing_videos: 4}",
            "evaluation.long_videos=1",
            "autoencoder.training={updates: 8, save_every: 2}",
        ],
    ),
    "water": ("table", ["corpus.targets=[TOC]", "fit.trials=1"]),
    "chain": ("shapes", ["corpus.images=35", "training.save_every=1"]),
}


def _drive(run, pipe):
    os.setsid()
    print_to(pipe)
    ForkedTrainer.context = multiprocessing.get_context("fork")
    training.open_trainer = ForkedTrainer
    run.start()


class Survivors:
    def __init__(self, folder, clips):
        write_series(folder / "plant.csv", simulate(20, seed=3))
        self._folder, self.printed = folder, {}
        self._corpora = {"clips": clips, "table": folder / "plant.csv"}

    def __getitem__(self, recipe):
        corpus, overrides = RECIPES[recipe]
        exp, data = self._folder / recipe, self._corpora.get(corpus)
        if recipe not in self.printed:
            run = Run(
                f"{corpus}/{recipe}", 1, None, data, exp, "tiny", overrides, nj=1, processes=2
            )
            killed, printed = set(), []
            while _killed_in_a_new_stage(run, killed, printed):
                pass
            self.printed[recipe] = printed
        return exp


def _killed_in_a_new_stage(run, killed, printed):
    """The kill comes as soon as the stage has written something; in training, a checkpoint."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    (driver := SERVER.Process(target=_drive, args=(run, writer))).start()
    writer.close()
    with reader, os.fdopen(os.dup(reader.fileno())) as lines:
        for line in lines:
            printed.append(line)
            stage = line.partition(":")[0]
            if line.startswith("== stage") and "up to date" not in line and stage not in killed:
                killed.add(stage)
                before = set(run.exp.rglob("*"))
                while driver.is_alive() and not _has_written(run.exp, before):
                    time.sleep(0.01)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(driver.pid, signal.SIGKILL)
                driver.join()
                return True
    driver.join()
    assert driver.exitcode == 0, "".join(printed[-40:])
    return False


def _has_written(exp, before):
    with contextlib.suppress(OSError):
        new = {path.name for path in set(exp.rglob("*")) - before if path.is_file()}
        if "train.log" in new:
            return "checkpoint_last.pt" in new
        return any("stages.json" not in name and name != "loops.json" for name in new)
    return False
