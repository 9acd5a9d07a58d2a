"""The service's loop: receive, store, acknowledge, answer."""

import contextlib
import fcntl
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

from paho.mqtt.client import Client, MQTTMessage

from transmodal.errors import InputError
from transmodal.water.sensor import SoftSensor
from transmodal.water.service.alarms import Limit
from transmodal.water.service.answering import Answering
from transmodal.water.service.broker import Broker
from transmodal.water.service.database import Database
from transmodal.water.service.messages import Message

_log = logging.getLogger("transmodal.water")
_KINDS = ("readings", "laboratory")
_IN_FLIGHT = 100
_PAUSE, _LAST_WAIT, _LONGEST_WAIT = 0.02, 3, 30  # Seconds.
_IDLE_SHARE = 0.5  # Of the time, at least, is left for receiving while a backlog comes in.


class Service:
    def __init__(
        self,
        sensor: SoftSensor,
        database: str | Path,
        broker: Broker | None = None,
        limits: Sequence[Limit] = (),
        prefix: str = "water",
        utc_offset: int | None = None,
    ) -> None:
        """`utc_offset` is that of the training table's clock; by default as it said, or ours."""
        if not prefix or set(prefix) & set("+#"):
            raise InputError(f"--prefix '{prefix}' must be a topic without + or #")
        offsets = (utc_offset, sensor.utc_offset, -time.timezone)
        offset = next(each for each in offsets if each is not None)
        self._answering = Answering(sensor, limits, prefix.rstrip("/"), offset)
        self._path, self._broker = Path(database), broker or Broker()
        self._stopping, self.is_subscribed = Event(), Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        """Serve until `stop` is called."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.with_name(f".{self._path.name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self._path}: another service is using it") from None
            with Database.open(self._path, create=True) as self._database:
                client = self._broker.connect(self._database.client_id())
                client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
                client.on_message, client.on_publish = self._on_message, self._on_publish
                try:
                    self._serve(client)
                finally:
                    client.disconnect()

    def _serve(self, client: Client) -> None:
        self._in_flight: dict[int, int] = {}  # The outbox's ids, by message id.
        self._delivered: list[int] = []
        self._wait, posted, next_answer, has_work = _PAUSE, 0, 0.0, True
        while not self._stopping.is_set():
            if client.loop(_PAUSE if has_work else 0.5):
                self._reconnect(client)
            if (now := time.monotonic()) >= next_answer:
                has_work = self._answering.catch_up(self._database)
                next_answer = now + (time.monotonic() - now) / (1 - _IDLE_SHARE)
                self._forget_delivered()
            else:
                has_work = True
            room = _IN_FLIGHT - len(self._in_flight)
            for posted, topic, payload in self._database.unsent(posted, room):  # noqa: B020
                self._in_flight[client.publish(topic, payload, qos=1).mid] = posted
        deadline = time.monotonic() + _LAST_WAIT
        while self._in_flight and time.monotonic() < deadline and not client.loop(_PAUSE):
            pass
        self._forget_delivered()

    def _forget_delivered(self) -> None:
        with self._database.connection:
            while self._delivered:
                self._database.mark_sent(self._delivered.pop())

    def _reconnect(self, client: Client) -> None:
        if not self.is_subscribed.is_set():
            raise InputError(f"{self._broker}: closed the connection; check the port and TLS")
        if self._wait == _PAUSE:
            _log.warning("%s: connection lost; trying again", self._broker)
        self._wait = min(2 * self._wait, _LONGEST_WAIT)
        if not self._stopping.wait(self._wait):
            with contextlib.suppress(OSError):
                client.reconnect()

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: Any, __: Any) -> None:
        if not reason.is_failure:
            client.subscribe([(f"{self._answering.prefix}/+/{kind}", 1) for kind in _KINDS])
        elif not self.is_subscribed.is_set():
            raise InputError(f"{self._broker}: refused the connection ({reason})")

    def _on_subscribe(self, client: Client, _: Any, mid: int, reasons: Any, __: Any) -> None:
        if any(each.value != 1 for each in reasons):
            raise InputError(f"{self._broker}: refused a QoS 1 subscription ({reasons[0]})")
        self._wait = _PAUSE
        self.is_subscribed.set()
        _log.info("%s: subscribed to %s/+/readings", self._broker, self._answering.prefix)

    def _on_message(self, client: Client, _: Any, received: MQTTMessage) -> None:
        topic, payload, database = received.topic, bytes(received.payload), self._database
        device, _, kind = topic.removeprefix(f"{self._answering.prefix}/").partition("/")
        with database.connection:
            try:
                if kind not in _KINDS:  # The session may keep the topics of an earlier prefix.
                    raise InputError("is not a topic of this service")
                message = Message.parse(payload, needs_time=kind == "laboratory")
                add = database.add_results if kind == "laboratory" else database.add_reading
                add(device, message, self._answering.utc_offset)
            except InputError as error:
                database.set_aside(topic, payload, str(error))
                _log.warning("%r: set aside: %r", topic, str(error))
        client.ack(received.mid, received.qos)

    def _on_publish(self, client: Client, _: Any, mid: int, *__: Any) -> None:
        self._delivered.append(self._in_flight.pop(mid))
