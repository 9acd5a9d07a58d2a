"""`transmodal water serve` against a real mosquitto."""

import json
import sqlite3
import subprocess

import numpy as np
import pytest

import transmodal
from tests.broker import Listener, Mosquitto, Serving, program, wait_for
from tests.helpers import cli
from transmodal.water.service import Limit
from transmodal.water.tables import read_series

NAMES = {
    "pH": "ph",
    "conductivity": "conductivity",
    "temperature": "temperature",
    "DO": "dissolved_oxygen",
}
NOON = 1_800_000_000


@pytest.fixture
def bench(tmp_path, soft_sensor):
    limits = ["--limit", "toc=30", "--limit", "pH=6:8.5"]
    with (
        Mosquitto(tmp_path) as broker,
        Serving(tmp_path, soft_sensor, broker, *limits) as service,
        Listener(broker) as listener,
    ):
        yield broker, service, listener


def reading(number, ph=7.0, **more):
    return {"time": NOON + 300 * number, "sequence": number, "values": {"ph": ph}} | more


def test_it_predicts_as_the_library_does_and_exports_what_it_stored(
    bench, plant, soft_sensor, tmp_path, capsys
):
    _, service, listener = bench
    series = plant[50 * 288 : 51 * 288]
    series = series.with_values("TN", np.full(len(series), np.nan))
    for row, stamp in enumerate(series.iso(series.times)):
        found = {
            each.name: each.values[row] for each in series.columns if not np.isnan(each.values[row])
        }
        if "TOC" in found:
            listener.publish("a/laboratory", {"time": stamp, "values": {"TOC": found["TOC"]}})
        values = {theirs: found.get(ours) for ours, theirs in NAMES.items()}
        listener.publish("a/readings", {"time": stamp, "values": values})
    heard = listener.heard["predictions"]
    wait_for(lambda: len(heard) == len(series))
    expected = transmodal.load(soft_sensor).predict(series)
    assert [each["time"] for each in heard] == expected.times
    for name, values in expected.columns().items():
        assert [each["values"][name] for each in heard] == pytest.approx(values, rel=1e-5)
    assert cli(capsys, "water", "export", service.database, "-o", tmp_path / "a.csv")[0] == 0
    exported = read_series(tmp_path / "a.csv")
    assert np.array_equal(exported.times, series.times - series.utc_offset)
    np.testing.assert_allclose(exported.column("TOC").values, series.column("TOC").values)


def test_a_malformed_message_is_set_aside_and_stops_nothing(bench):
    _, service, listener = bench
    malformed = [
        b"\xff\xfe", b"", b"[]", b'{"sequence":1,"valuATE0\r', b"[" * 50_000, b" " * 100_000,
        b'{"time": 1800000000, "values": {"ph": NaN}}',
        reading(1, "7"), reading(1, 1e300), reading(1, time=5), reading(1, time=1e30),
        reading(1, sequence=2**70), {"values": {"ph": 7}},
    ]  # fmt: skip
    for payload in malformed:
        listener.publish("a/readings", payload)
    listener.publish("a/laboratory", {"sequence": 1, "values": {"TOC": 7}})
    listener.publish("a'; DROP TABLE readings; --/readings", reading(2, values={"": 1, '"': None}))
    listener.publish("a/readings", reading(3))
    wait_for(lambda: len(listener.heard["predictions"]) == 2)
    assert (service.count("set_aside"), service.count("readings")) == (len(malformed) + 1, 2)


def test_each_reading_is_stored_once_whenever_the_service_is_killed(bench):
    _, service, listener = bench
    for number in range(600):
        listener.publish("a/readings", reading(number // 2, uptime=number // 2))
        if number in (150, 400):
            service.stop(kill=True)
        if number in (300, 500):
            service.start()
    # A new logger under the old name counts from the start again.
    listener.publish("a/readings", reading(1, ph=7.5, uptime=1, time=NOON + 10**6))
    wait_for(lambda: len({each["time"] for each in listener.heard["predictions"]}) == 301)
    assert service.count("readings") == 301
    wait_for(lambda: service.count("outbox") == 0)
    assert service.stop() == 0


def test_a_reading_that_cannot_be_stored_is_not_acknowledged(bench):
    _, service, listener = bench
    other = sqlite3.connect(service.database, isolation_level=None)
    other.execute(
        "CREATE TRIGGER full BEFORE INSERT ON readings BEGIN SELECT RAISE(FAIL, 'full'); END"
    )
    listener.publish("a/readings", reading(1))
    assert service.process.wait(30) == 1
    assert service.log.read_text().endswith(f"transmodal: {service.database}: full\n")
    other.execute("DROP TRIGGER full")
    service.start()
    wait_for(lambda: service.count("readings") == 1)


def test_alarms_mark_each_crossing_once_and_follow_corrected_results(bench):
    _, service, listener = bench
    for number, ph in enumerate([7, 8.6, 8.45, None, 8.7, 8.2, 5.5]):
        listener.publish("a/readings", reading(number, ph))
    alarms = listener.heard["alarms"]
    wait_for(lambda: len(listener.heard["predictions"]) == 7)
    service.stop()
    service.start()
    for number, toc in ((7, 80), (8, 8)):
        listener.publish("a/laboratory", {"time": NOON + 1801, "values": {"toc": toc}})
        listener.publish("a/readings", reading(number, 5.5))
        wait_for(lambda number=number: alarms[-1]["sequence"] == number)
    heard = ", ".join("{name} {state} {sequence}".format(**each) for each in alarms)
    assert heard == "pH high 1, pH normal 5, pH low 6, toc high 7, toc normal 8"


def test_tls_and_passwords(tmp_path, soft_sensor, capsys):
    certificate, key, passwords = (tmp_path / name for name in ("ca.pem", "key.pem", "passwords"))
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    for command in (
        [program("openssl"), *request.split(), "-keyout", key, "-out", certificate],
        [program("mosquitto_passwd"), "-c", "-b", passwords, "plant", "secret"],
    ):
        subprocess.run(command, check=True, capture_output=True)
    (tmp_path / "secret").write_text("secret\r\n")
    trust, login = (
        ["--ca-file", certificate],
        ["--user", "plant", "--password-file", tmp_path / "secret"],
    )
    with Mosquitto(
        tmp_path, f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}"
    ) as broker:
        service = Serving(tmp_path, soft_sensor, broker, *trust, *login)
        common = service.command[1 : -len(trust + login)]
        for words, cause in (
            (trust, "Not authorized"),
            (["--tls", *login], "CERTIFICATE"),
            (login, "TLS"),
        ):
            status, _, errors = cli(capsys, *common, *words)
            assert status == 1 and len(errors) == 1 and cause in errors[0]
        with service:
            assert "another service" in cli(capsys, *service.command[1:])[2][0]


def test_a_file_that_is_not_ours_is_left_alone(tmp_path, soft_sensor, capsys):
    with sqlite3.connect(tmp_path / "theirs") as theirs:
        theirs.execute("CREATE TABLE notes (text)")
    (tmp_path / "text").write_text(json.dumps(NAMES) * 50)
    for path in (tmp_path / "theirs", tmp_path / "text"):
        before = path.read_bytes()
        status, _, errors = cli(
            capsys, "water", "serve", "--model", soft_sensor, "--database", path
        )
        assert status == 1 and "not a database" in errors[0] and path.read_bytes() == before


@pytest.mark.parametrize("text", ["TOC", "TOC=", "=5", "TOC=high", "pH=9:6", "TOC=nan"])
def test_a_limit_that_makes_no_sense_is_refused(text):
    with pytest.raises(transmodal.InputError, match="--limit"):
        Limit.parse(text)
