"""The bare-metal firmware, cross-compiled and run in QEMU or Renode."""

import json
import os
import re
import socket
import struct
import subprocess
import threading
import tty
import zlib
from contextlib import contextmanager

from tests.broker import program, wait_for
from tests.source_tree import ROOT

QEMU_SPEED = 5  # Times real time.


def make(folder, *words):
    command = ["make", "-s", "-C", ROOT / "embedded", f"BUILD={folder}", *words]
    done = subprocess.run(command, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def firmware(folder, *words):
    program("arm-none-eabi-gcc")
    make(folder, "SITE=tests/emulated_site.c", *words)
    return folder / "logger.elf"


def stored_readings(sector):
    """Thousandths, or None for a fault, by sequence number."""
    found = {}
    for start in range(0, len(sector) - 43, 44):
        sequence, _, _, *values, states, _, crc = struct.unpack_from("<3I4i4s2I", sector, start)
        if sequence and zlib.crc32(sector[start : start + 36]) & 0x7FFFFFFF == crc:
            found[sequence] = [
                None if bad else each for each, bad in zip(values, states, strict=True)
            ]
    return found


class Qemu:
    def __init__(self, folder, probes, modem, control):
        self.folder, self.probes, self.modem = folder, probes.fileno(), modem.fileno()
        control.settimeout(60)
        self._control, self._turn = control.makefile("rw"), threading.Lock()
        self._ask("qmp_capabilities")

    def _ask(self, name, **arguments):
        with self._turn:  # The modem's thread resets the chip too.
            print(
                json.dumps({"execute": name, "arguments": arguments}),
                file=self._control,
                flush=True,
            )
            while "return" not in (line := json.loads(self._control.readline())):
                assert "error" not in line

    def reset(self):
        self._ask("system_reset")

    def stored(self):
        self._ask("pmemsave", val=0x20020000, size=1 << 14, filename=str(self.folder / "dump"))
        return stored_readings((self.folder / "dump").read_bytes())


@contextmanager
def qemu(folder):
    emulator = program("qemu-system-arm")
    image = firmware(
        folder, "FLASH=tests/flash_in_ram.c", f"CORE_HERTZ={168_000_000 // QEMU_SPEED}"
    )
    ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
    words = "-M netduinoplus2 -nodefaults -display none -serial null"
    words += "".join(
        f" -chardev socket,id=c{n},fd={each.fileno()}" for n, each in enumerate(theirs)
    )
    words += " -serial chardev:c0 -serial chardev:c1 -mon c2,mode=control"
    command = [emulator, *words.split(), "-kernel", image]
    with subprocess.Popen(command, pass_fds=[each.fileno() for each in theirs]) as process:
        try:
            yield Qemu(folder, *ours)
        finally:
            process.kill()


class Renode:
    def __init__(self, folder, process, image):
        self.folder, self._process, self._image = folder, process, image
        wait_for(lambda: (folder / "modem").exists() or process.poll() is not None, 120)
        self.probes, self.modem = (
            os.open(folder / name, os.O_RDWR | os.O_NOCTTY) for name in ("probes", "modem")
        )
        tty.setraw(self.probes)
        tty.setraw(self.modem)

    def tell(self, command):
        print(command, file=self._process.stdin, flush=True)

    def hang(self):
        self.tell('pause; cpu PC `sysbus GetSymbolAddress "Fault_Handler"`; start')

    def stored(self):
        (dump := self.folder / "dump").unlink(missing_ok=True)
        self.tell(
            'python "from System.IO import File; '
            f"File.WriteAllBytes('{dump}', "
            'monitor.Machine.SystemBus.ReadBytes(0x08080000, 16384))"'
        )
        wait_for(lambda: dump.exists() and dump.stat().st_size == 16384)
        return stored_readings(dump.read_bytes())


@contextmanager
def renode(folder):
    home = ROOT / "build" / "renode"  # Where tests/tools.sh puts it.
    emulator, image = program(str(home / "bin" / "renode")), firmware(folder)
    # Renode's own description of the chip, less the line that downloads register names.
    platform = next(home.glob("*/renode-cli/platforms/cpus/stm32f4.repl")).read_text()
    platform = re.sub(r"ApplySVD.*\n\s*", "", platform)
    platform = re.sub(r"systickFrequency: \d+", "systickFrequency: 16000000", platform)
    (folder / "chip.repl").write_text(platform)
    script = f"""
mach create
machine LoadPlatformDescription @{folder}/chip.repl
logLevel 3
emulation CreateUartPtyTerminal "probes" "{folder}/probes" true
emulation CreateUartPtyTerminal "modem" "{folder}/modem" true
connector Connect sysbus.usart2 probes
connector Connect sysbus.usart3 modem
sysbus LoadELF @{image}
macro reset "cpu VectorTableOffset 0x08000000"
runMacro $reset
start
"""
    (folder / "bench.resc").write_text(script)
    command = [emulator, "--disable-gui", "--console", "--plain", folder / "bench.resc"]
    places = {
        "CONDA_PREFIX": home,
        "DOTNET_ROOT": home / "lib" / "dotnet",
        "XDG_CONFIG_HOME": folder,
    }
    options = {"text": True, "env": os.environ | places}
    with (
        (folder / "renode.log").open("w") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, **options
        ) as process,
    ):
        try:
            yield Renode(folder, process, image)
        finally:
            process.kill()
