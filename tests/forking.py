"""Runs `fairseq-train` in forks of a process that has imported it, to save seconds each time."""

import multiprocessing
import os
import socket
import sys
from pathlib import Path

from transmodal.runtime import die_with_parent

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["tests.preloaded"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def print_to(pipe):
    for stream in (1, 2):
        os.dup2(pipe.fileno(), stream)


def _train(words, folder, variables, pipe):
    from fairseq_cli.train import cli_main

    die_with_parent()
    print_to(pipe)
    os.chdir(folder)
    os.environ.update(variables)
    sys.argv = words
    cli_main()


class ForkedTrainer:
    """Stands in for `subprocess.Popen`, and for torchrun where the command starts with it."""

    context = SERVER

    def __init__(self, command):
        words, ranks = command[command.index("fairseq-train") :], [{}]
        if "--nproc-per-node=2" in command:
            meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
            meeting |= {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
            ranks = [meeting | {"RANK": rank} for rank in "01"]
        reader, writer = multiprocessing.Pipe(duplex=False)
        self._children = [
            self.context.Process(
                target=_train, args=(words, Path.cwd(), {**os.environ, **own}, writer)
            )
            for own in ranks
        ]
        with reader, writer:
            for child in self._children:
                child.start()
            self.stdout = os.fdopen(os.dup(reader.fileno()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        for child in self._children:
            child.join()
        self.returncode = max(abs(child.exitcode) for child in self._children)
