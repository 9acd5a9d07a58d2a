"""Simulated Modbus probes and a simulated Quectel modem, each on one end of a serial line."""

import contextlib
import os
import random
import re
import select
import struct
import threading
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pymodbus.framer import FramerRTU


class Peripheral(threading.Thread):
    def __init__(self, line):
        super().__init__(daemon=True)
        self.line, self.pending, self._is_wanted = line, b"", True

    def run(self):
        with contextlib.suppress(OSError):  # The emulator has ended.
            while self._is_wanted:
                self._listen()
                self.step()

    def _listen(self):
        if select.select([self.line], [], [], 0.05)[0]:
            self.pending += os.read(self.line, 4096)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._is_wanted = False
        self.join(10)


def framed(body):
    return body + FramerRTU.compute_CRC(body).to_bytes(2, "big")


class Probes(Peripheral):
    """Those of embedded/tests/emulated_site.c. Every answer has a new value."""

    def __init__(self, line):
        super().__init__(line)
        self.damage, self.dead, self.rounds = 0, None, 0
        self.sent = {address: set() for address in range(1, 5)}  # In thousandths.
        self._random, self._last = random.Random(0), None

    def step(self):
        while len(self.pending) >= 8:
            request = self.pending[:8]
            is_valid = framed(request[:6]) == request
            self.pending = self.pending[8 if is_valid else 1 :]
            if is_valid and request[0] != self.dead:
                self._answer(*struct.unpack(">BBHH", request[:6]))

    def _answer(self, address, function, register, count):
        self.rounds += address == 1 and self._last != 1
        self._last, n = address, self._random.randrange(100)
        conductivity = struct.pack(">f", 600 + n / 2)
        data, thousandths = {
            (1, 3, 0, 1): (struct.pack(">H", 680 + n), 6800 + 10 * n),
            (2, 4, 2, 2): (conductivity[2:] + conductivity[:2], 600_000 + 500 * n),
            (3, 3, 258, 1): (struct.pack(">h", 2 * n - 30), 200 * n - 3000),
            (4, 3, 0, 2): (struct.pack(">f", 1 + n / 40), 1000 + 25 * n),
        }[address, function, register, count]
        frame = bytearray(framed(bytes([address, function, len(data)]) + data))
        if self._random.random() < self.damage:
            frame[self._random.randrange(len(frame))] ^= 1 << self._random.randrange(8)
        else:
            self.sent[address].add(thousandths)
        os.write(self.line, frame)


class Modem(Peripheral):
    """Carries what it is given to a real broker."""

    def __init__(self, line, port, speed):
        super().__init__(line)
        self._port, self._speed, self._began = port, speed, time.time()
        self.has_link, self.acknowledgements_to_lose, self.published = True, 0, []
        self.on_prompt, self._client, self._awaited = None, None, None
        self.power_cycle()

    def power_cycle(self):
        """The emulators do not show the reset pin, so the test calls this with each reset."""
        self._is_booting = self._must_forget = True

    def now(self):
        return 1_800_000_000 + self._speed * (time.time() - self._began)

    def _say(self, *lines):
        os.write(self.line, "".join(f"\r\n{line}\r\n" for line in lines).encode())

    def _close(self):
        if self._client:
            self._client.socket() and self._client.socket().close()
        self._client = None

    def step(self):
        if self._must_forget:
            self._close()
            self.pending, self._awaited, self._must_forget = b"", None, False
        if self._client and (not self.has_link or self._client.loop(0)):
            self._close()
            self._say("+QMTSTAT: 0,1")
        if self._awaited and len(self.pending) >= self._awaited[2]:
            self._publish(*self._awaited)
        elif not self._awaited and b"\r" in self.pending:
            command, _, self.pending = self.pending.partition(b"\r")
            self._is_booting &= command != b"ATE0"
            self._obey(command.decode("latin-1"))
        elif self._is_booting and not self.pending:
            self._say("RDY")

    def _obey(self, command):
        clock = time.strftime("%Y/%m/%d,%H:%M:%S", time.gmtime(self.now()))
        told = {
            "AT+CPIN?": "+CPIN: READY",
            "AT+CEREG?": "+CEREG: 0,1",
            "AT+CSQ": "+CSQ: 21,99",
            "AT+QLTS=1": f'+QLTS: "{clock}+36,0"',
        }
        publishing = re.fullmatch(r'AT\+QMTPUBEX=0,(\d+),1,0,"(.+)",(\d+)', command)
        if command in told:
            self._say(told[command], "OK")
        elif re.match(r"ATE0|AT\+(QIDEACT|QICSGP|QIACT|QMTCFG)=", command):
            self._say("OK")
        elif command == "AT+QMTCLOSE=0" and self._client:
            self._close()
            self._say("OK", "+QMTCLOSE: 0,0")
        elif command == 'AT+QMTOPEN=0,"simulated",1883':
            self._say("OK", f"+QMTOPEN: 0,{self._open()}")
        elif command == 'AT+QMTCONN=0,"bench"' and self._client:
            self._say("OK", "+QMTCONN: 0,0,0")
        elif publishing and self._client:
            self._awaited = publishing[1], publishing[2], int(publishing[3])
            os.write(self.line, b"\r\n> ")
            if self.on_prompt:
                action, self.on_prompt = threading.Thread(target=self.on_prompt), None
                action.start()
                while action.is_alive():  # One payload fills QEMU's line, and then it obeys no one.
                    self._listen()
        else:
            self._say("ERROR")

    def _open(self):
        if self._client or not self.has_link:
            return 2 if self._client else 5
        client = Client(CallbackAPIVersion.VERSION2, "bench")
        try:
            client.connect("127.0.0.1", self._port)
        except OSError:
            return 5
        while not client.is_connected():
            if client.loop(0.05):
                return 5
        self._client = client
        return 0

    def _publish(self, number, topic, length):
        payload, self.pending, self._awaited = self.pending[:length], self.pending[length:], None
        self._say("OK")
        sent = self._client and self._client.publish(topic, payload, qos=1)
        is_linked = sent is not None and sent.rc == 0
        while is_linked and not sent.is_published():
            is_linked = self._client.loop(0.05) == 0
        self.published += [payload] * is_linked
        is_told = is_linked and not self.acknowledgements_to_lose
        self.acknowledgements_to_lose -= is_linked and not is_told
        self._say(f"+QMTPUBEX: 0,{number},{0 if is_told else 2}")
