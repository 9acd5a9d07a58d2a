"""Shards shared among jobs, and training through torchrun and a real Slurm."""

import os
import shutil
import subprocess
import threading
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from tests import slurm
from tests.helpers import SCRIPTS, cli, speak
from transmodal.errors import InputError
from transmodal.files import digest
from transmodal.media import write_wav
from transmodal.recipes import training
from transmodal.recipes.training import open_trainer
from transmodal.running import Run


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Three shards of audio and of units, made by one process."""
    folder, words = tmp_path_factory.mktemp("many"), [speak(each) for each in ("red", "go", "tin")]
    for index in range(520):
        write_wav(folder / "data" / f"{index}.wav", [words[index % 3][: 4000 + index]])
    (folder / "data" / "wav.scp").write_text("".join(f"u{at} {at}.wav\n" for at in range(520)))
    brief = ["vocoder.training={updates: 4, save_every: 2}", "corpus.language=en"]
    run = Run("kaldi/vocoder", 1, 4, folder / "data", folder / "exp", "tiny", brief)
    run.start()
    return run


def test_local_jobs_write_the_same_shards_though_one_is_killed(alone, tmp_path):
    def kill_a_job():
        while not (jobs := [each for each in psutil.Process().children() if _is_job(each)]):
            time.sleep(0.01)
        jobs[0].kill()

    (killer := threading.Thread(target=kill_a_job, daemon=True)).start()
    replace(alone, exp=tmp_path, nj=2).start()
    assert not killer.is_alive() and (tmp_path / "jobs" / "units.2.log").exists()
    for stage in ("audio", "units"):
        assert digest(tmp_path / stage) == digest(alone.exp / stage)


def _is_job(process):
    return process.status() != "zombie" and "transmodal.jobs" in process.cmdline()


def test_a_lost_shard_is_redone_alone(alone, tmp_path, capsys):
    exp = shutil.copytree(alone.exp, tmp_path / "exp")
    (exp / "audio" / "00001.safetensors").unlink()
    os.truncate(exp / "audio" / "00002.safetensors", 100)
    kept = (exp / "audio" / "00000.safetensors").stat().st_ino
    replace(alone, exp=exp).start()
    assert capsys.readouterr().out.count("up to date") == 3
    assert (exp / "audio" / "00000.safetensors").stat().st_ino == kept
    assert digest(exp / "audio") == digest(alone.exp / "audio")


def test_a_jobs_refusal_reaches_the_user(alone, tmp_path):
    corpus = shutil.copytree(alone.corpus, tmp_path / "data")
    (corpus / "7.wav").write_text("not sound")
    strict = [*alone.overrides, "max_bad_recordings=0"]
    with pytest.raises(InputError, match=r"7\.wav: is not audio"):
        replace(alone, corpus=corpus, exp=tmp_path / "exp", overrides=strict, nj=2).start()


def test_torchrun_trains_on_two_processes_and_none_outlives_a_kill(alone, tmp_path):
    exp = shutil.copytree(alone.exp, tmp_path / "exp")
    words = ["run", alone.name, "--config", "tiny", "--corpus", alone.corpus, "--exp", exp]
    words += ["--set", "corpus.language=en", "--set", "vocoder.training.updates=99999"]
    with subprocess.Popen([SCRIPTS / "transmodal", *words, "--processes", "2"]) as run:
        while run.poll() is None and not (exp / "vocoder" / "checkpoint_last.pt").exists():
            time.sleep(0.1)
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
    assert "training on 2 devices" in (exp / "vocoder" / "train.log").read_text()
    alive = psutil.wait_procs(children, timeout=20)[1]
    assert len(children) >= 3 and all(each.status() == "zombie" for each in alive)


@pytest.mark.skipif(
    os.geteuid() or not all(map(shutil.which, slurm.PROGRAMS)), reason="needs Slurm and root"
)
def test_slurm_runs_the_shards_as_an_array_and_trains_on_two_nodes(
    alone, tmp_path_factory, tmp_path, monkeypatch
):
    exp = shutil.copytree(alone.exp, tmp_path / "exp")
    for shard in (exp / "units").glob("0000[02].*"):
        shard.unlink()
    monkeypatch.setattr(training, "open_trainer", open_trainer)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # The nodes' names are in no DNS.
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    run = replace(alone, exp=exp, stop_stage=6, slurm=True, nodes=2, ngpu=0)
    with slurm.cluster(Path(tmp_path_factory.mktemp("s"))) as config:
        monkeypatch.setenv("SLURM_CONF", str(config))
        with pytest.raises(InputError, match=r"(?s)Slurm refused.*partition"):
            replace(run, slurm_options=["partition=none"]).start()
        replace(run, slurm_options=["partition=cpu", "time=5"]).start()
    assert digest(exp / "units") == digest(alone.exp / "units")
    assert len(list((exp / "jobs").glob("*_1_0_log.out"))) >= 1
    log = (exp / "vocoder" / "train.log").read_text()
    assert "training on 2 devices" in log and "done training" in log


@pytest.mark.parametrize(
    ("words", "start"),
    [
        ("--ngpu 1", "fairseq-train "),
        ("--ngpu 8", "torchrun --standalone --nproc-per-node=8 "),
        ("--ngpu 8 --nodes 4", "srun --nodes=4 --ntasks-per-node=8 "),
    ],
)
def test_the_launcher_follows_the_options(capsys, words, start):
    printed = cli(capsys, "run", "phrases/s2st", "--dry-run", *words.split())[1]
    assert printed.count(f"\n{start}") == 2 and "gloo" not in printed
