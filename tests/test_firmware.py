"""The logger's core on this machine, and its bare-metal port in emulators."""

import json

from tests.broker import Listener, Mosquitto, Serving, wait_for
from tests.emulators import QEMU_SPEED, firmware, make, qemu, renode
from tests.peripherals import Modem, Probes


def test_the_core_passes_its_checks_under_sanitizers(tmp_path):
    printed = make(tmp_path, "check")
    assert "power cuts" in printed and "20000 rounds" in printed


def test_the_example_site_builds_and_leaves_the_queues_flash_alone(tmp_path):
    firmware(tmp_path, "SITE=site.c")
    assert 4096 < (tmp_path / "logger.bin").stat().st_size < 512 << 10


def delivered(service):
    rows = service.rows("SELECT sequence, measured FROM readings")
    assert len(rows) == len(dict(rows)), "a reading was doubled"
    return {
        sequence: [each and round(1000 * each) for each in json.loads(measured).values()]
        for sequence, measured in rows
    }


def test_no_stored_reading_is_lost_or_doubled_from_probe_to_prediction(tmp_path, soft_sensor):
    with (
        Mosquitto(tmp_path) as broker,
        Serving(tmp_path, soft_sensor, broker) as service,
        Listener(broker) as listener,
        qemu(tmp_path) as chip,
        Probes(chip.probes) as probes,
        Modem(chip.modem, broker.port, QEMU_SPEED) as modem,
    ):

        def go_on(rounds=3):
            wanted = probes.rounds + rounds
            wait_for(lambda: probes.rounds >= wanted)

        def catch_up():
            go_on()
            stored = chip.stored()
            wait_for(lambda: stored.items() <= delivered(service).items())
            return stored

        def reset():
            chip.reset()
            modem.power_cycle()

        catch_up()
        listener.publish("bench/laboratory", {"time": modem.now(), "values": {"TOC": 40}})
        probes.damage = 0.3
        go_on()
        probes.dead = 2
        go_on()
        probes.dead, modem.acknowledgements_to_lose = None, 2
        catch_up()
        for _ in range(2):
            modem.has_link = False
            go_on()
            reset()
        go_on()
        modem.has_link, modem.on_prompt = True, reset
        catch_up()
        service.stop(kill=True)
        go_on()
        broker.stop()
        go_on()
        broker.start()
        service.start()
        catch_up()
        broker.stop()
        go_on()
        broker.start()
        stored = catch_up()
        dated = service.rows(
            f"SELECT sequence FROM readings WHERE time AND sequence <= {max(stored)}"
        )
        heard = listener.heard["predictions"]
        wait_for(lambda: {row[0] for row in dated} <= {each["sequence"] for each in heard})

    assert sorted(stored) == list(range(1, len(stored) + 1)) and len(dated) > 20
    for values in stored.values():
        assert all(value is None or value in probes.sent[n] for n, value in enumerate(values, 1))
    messages = list(map(json.loads, modem.published))
    assert len(messages) >= len({each["sequence"] for each in messages}) + 2
    assert {"garbled", "silent"} & {
        each["health"]["faults"].get("conductivity") for each in messages
    }
    assert any("conductivity missing" in each["flags"] for each in heard)
    assert heard[-1]["values"]["TOC"] > heard[0]["values"]["TOC"] + 10  # The sample counts.


def test_the_watchdog_ends_a_hang_and_the_flash_keeps_the_queue(tmp_path):
    with (
        Mosquitto(tmp_path) as broker,
        renode(tmp_path) as chip,
        Probes(chip.probes) as probes,
        Modem(chip.modem, broker.port, 1) as modem,
    ):
        modem.has_link = False
        wait_for(lambda: len(chip.stored()) >= 3)
        chip.hang()
        before = chip.stored()
        modem.power_cycle()
        modem.has_link = True
        wait_for(lambda: len(modem.published) > len(before) + 1, 120)
    messages = {each["sequence"]: each for each in map(json.loads, modem.published)}
    for sequence, values in before.items():
        assert [
            each and round(1000 * each) for each in messages[sequence]["values"].values()
        ] == values
    assert before[1][0] in probes.sent[1]
    assert messages[len(before) + 1]["uptime"] < messages[len(before)]["uptime"]
