"""A real Slurm of two nodes, both on this machine's loopback address."""

import os
import subprocess
import time
from contextlib import ExitStack, contextmanager

from tests.forking import free_port

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch")
_CONFIG = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2
PartitionName=cpu Nodes=ALL Default=YES
"""


def _wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@contextmanager
def cluster(folder):
    """Yields the file to name in SLURM_CONF."""
    config = folder / "slurm.conf"
    config.write_text(_CONFIG.format(folder=folder, ports=[free_port() for _ in range(3)]))
    (folder / "key").write_bytes(os.urandom(128))
    variables = os.environ | {"SLURM_CONF": str(config)}
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))

        def start(*words):
            daemon = subprocess.Popen(words, cwd=folder, env=variables, stdout=log, stderr=log)
            stack.enter_context(daemon)
            stack.callback(daemon.terminate)

        def idle_nodes():
            words = ["sinfo", "--noheader", "--Node", "--format=%t"]
            return subprocess.run(words, env=variables, capture_output=True).stdout.split()

        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "-F", "-f", *(f"--{name}={folder / each}" for name, each in files.items()))
        _wait_for((folder / "munge").exists)
        start("slurmctld", "-D")
        for node in ("one", "two"):
            start("slurmd", "-D", "-N", node)
        _wait_for(lambda: idle_nodes() == [b"idle"] * 2)
        yield config
