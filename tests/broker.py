"""A real mosquitto on loopback, the service as its own process, and a client that listens."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.helpers import SCRIPTS
from tests.source_tree import ROOT


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"needs {name}; see tests/tools.sh")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Process:
    def __init__(self, command, log):
        self.command, self.log, self.process = list(map(str, command)), log, None

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        wait_for(lambda: self.ready in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self, kill=False):
        self.process.kill() if kill else self.process.terminate()
        return self.process.wait(20)

    __enter__ = start

    def __exit__(self, *_):
        self.stop(kill=True)


class Mosquitto(Process):
    ready = " running"

    def __init__(self, folder, *settings):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        lines = [
            (ROOT / "embedded" / "mosquitto.conf").read_text(),
            f"persistence_location {folder}/",
            "user root",  # Otherwise one started by root cannot read the folder.
            f"listener {self.port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
        ]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        command = [program("mosquitto"), "-c", folder / "mosquitto.conf"]
        super().__init__(command, folder / "mosquitto.log")


class Serving(Process):
    ready = "subscribed"

    def __init__(self, folder, model, broker, *words):
        self.database = folder / "water.sqlite"
        options = ["--model", model, "--database", self.database, "--port", broker.port, *words]
        super().__init__([SCRIPTS / "transmodal", "water", "serve", *options], folder / "serve.log")

    def rows(self, query):
        with closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(query).fetchall()

    def count(self, table):
        return self.rows(f"SELECT count(*) FROM {table}")[0][0]


class Listener:
    def __init__(self, broker):
        self.heard = {"predictions": [], "alarms": []}
        self._client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
        self._client.reconnect_delay_set(0.1, 0.5)
        self._client.on_message = self._hear
        self._client.connect("127.0.0.1", broker.port)
        self._client.subscribe([(f"water/+/{kind}", 1) for kind in self.heard])
        self._client.loop_start()

    def _hear(self, client, _, message):
        self.heard[message.topic.rpartition("/")[2]].append(json.loads(message.payload))

    def publish(self, topic, payload):
        payload = json.dumps(payload) if isinstance(payload, dict) else payload
        self._client.publish(f"water/{topic}", payload, qos=1).wait_for_publish(20)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
