"""The web page, used through headless Chromium."""

import json
import shutil
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import transmodal
from tests.helpers import cli, speak
from transmodal.demo.page import serving
from transmodal.media import read_audio, write_wav
from transmodal.pictures import stream_frames
from transmodal.water.service.database import Database
from transmodal.water.tables.writing import write_series

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def models(survivors):
    return {
        each: survivors[each] / "model" for each in ("s2st", "lipread", "video", "chain", "water")
    }


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with Database.open(path := tmp_path_factory.mktemp("live") / "water.sqlite", create=True):
        return path


@pytest.fixture(scope="module")
def address(models, database):
    with serving(list(models.values()), database=database) as address:
        yield address


@pytest.fixture(scope="module")
def window(address, tmp_path_factory):
    write_wav(microphone := tmp_path_factory.mktemp("microphone") / "a.wav", [speak("red blue")])
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags.append(f"--use-file-for-fake-audio-capture={microphone}")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=flags
        ).new_page()
        page.outside = []
        page.route(
            lambda url: urlsplit(url).hostname != "127.0.0.1",
            lambda route: (page.outside.append(route.request.url), route.abort()),
        )
        yield page


def opened(window, address, name):
    window.goto(address)
    window.get_by_role("tab", name=name).click()
    return window.get_by_role("tabpanel").locator("visible=true")


def upload(tab, path):
    with tab.page.expect_response(lambda response: "/upload?" in response.url):
        tab.locator("input[type=file]").first.set_input_files(path)
    tab.page.wait_for_timeout(500)


def downloaded(link, path):
    return Path(urllib.request.urlretrieve(link.get_attribute("href"), path)[0])


def test_uploaded_and_recorded_speech_is_translated(window, address, models, tmp_path):
    tab = opened(window, address, "Translate speech")
    write_wav(tmp_path / "a.wav", [speak("빨강 파랑", "ko")])
    upload(tab, tmp_path / "a.wav")
    tab.get_by_role("button", name="Translate").click()
    heard = read_audio(downloaded(tab.locator("a[download='speech.wav']"), tmp_path / "b.wav"))
    expected = transmodal.load(models["s2st"]).translate(tmp_path / "a.wav", "en")
    np.testing.assert_allclose(heard, expected, atol=0.02)
    tab = opened(window, address, "Translate speech")
    tab.get_by_label("Record audio").first.click()
    tab.get_by_role("button", name="Record", exact=True).first.click()
    window.wait_for_timeout(2000)
    with window.expect_response(lambda response: "/upload" in response.url):
        tab.get_by_role("button", name="Stop", exact=True).first.click()
    window.wait_for_timeout(500)
    tab.get_by_role("button", name="Translate").click()
    assert read_audio(downloaded(tab.locator("a[download='speech.wav']"), tmp_path / "c.wav")).any()


def test_lips_are_read(window, address, models, colour_clips):
    tab = opened(window, address, "Read lips")
    upload(tab, clip := colour_clips.with_name("c0.mkv"))
    tab.get_by_role("button", name="Read").click()
    said = transmodal.load(models["lipread"]).lipread(clip) or "(nothing is said)"
    expect(tab.get_by_label("What is said")).to_have_value(said)


def test_an_edited_graph_plays_and_a_mistake_is_shown_as_text(window, address, tmp_path):
    tab = opened(window, address, "Graph to video")
    tab.get_by_label("Graph").fill(json.dumps({"triplets": [["red circle", MARKUP, "red square"]]}))
    tab.get_by_role("button", name="Generate").click()
    expect(window.get_by_test_id("toast-body")).to_contain_text(f"unknown relation '{MARKUP}'")
    tab.get_by_label("Graph").fill(
        json.dumps({"triplets": [["red circle", "below", "red square"]]})
    )
    tab.get_by_role("button", name="Generate").click()
    window.wait_for_function("document.querySelector('video[loop]')?.currentTime > 0")
    film = downloaded(tab.locator("a[download='video.mp4']"), tmp_path / "a.mp4")
    assert len(list(stream_frames(film, rate=8))) == 16
    expect(tab.get_by_alt_text("The first scene")).to_be_visible()


def test_a_picture_is_captioned(window, address, models, tmp_path):
    tab = opened(window, address, "Caption a picture")
    Image.new("RGB", (60, 40), "red").save(tmp_path / "a.png")
    upload(tab, tmp_path / "a.png")
    tab.get_by_role("button", name="Caption", exact=True).click()
    caption = transmodal.load(models["chain"]).caption(tmp_path / "a.png")
    expect(tab.get_by_label("Its caption")).to_have_value(caption or "(no caption)")


def test_a_table_and_the_live_database_are_predicted(
    window, address, models, database, plant, tmp_path
):
    tab = opened(window, address, "Water quality")
    write_series(tmp_path / "in.csv", plant[:300])
    upload(tab, tmp_path / "in.csv")
    tab.get_by_role("button", name="Predict").click()
    expect(tab.get_by_alt_text("Predictions", exact=True)).to_be_visible()
    transmodal.load(models["water"]).predict(tmp_path / "in.csv").write_csv(tmp_path / "own.csv")
    found = downloaded(tab.locator("a[download='predictions.csv']"), tmp_path / "out.csv")
    assert found.read_text() == (tmp_path / "own.csv").read_text()
    values = {"TOC": 7.5, "TOC_low": 7, "TOC_high": 8}
    with Database.open(database) as live, live.connection:
        live.connection.execute(
            "INSERT INTO readings (device, identity, time, received, measured, prediction) "
            "VALUES ('a', '', 0, 0, '{}', ?)",
            [json.dumps({"time": "2026-01-01T00:00:00", "values": values, "flags": MARKUP})],
        )
    expect(tab.get_by_label("Latest")).to_have_value(f"2026-01-01T00:00:00: TOC 7.5 {MARKUP}")
    expect(tab.get_by_alt_text("Live predictions")).to_be_visible()


def test_the_page_stays_on_this_machine_and_serves_no_other_file(window, address, models):
    opened(window, address, "Translate speech")
    assert window.outside == []
    port, sockets = urlsplit(address).port, psutil.Process().net_connections()
    assert {each.laddr.ip for each in sockets if each.laddr.port == port} == {"127.0.0.1"}
    for request in (
        f"{address}gradio_api/file={models['s2st']}/config.json",
        urllib.request.Request(address, headers={"Host": "elsewhere.example"}),
    ):
        with pytest.raises(urllib.error.HTTPError, match=r"40[03]"):
            urllib.request.urlopen(request)


def test_a_wrong_model_is_refused_at_once(models, capsys):
    assert "no such model folder" in cli(capsys, "demo", "nowhere")[2][0]
    assert "needs a soft sensor" in cli(capsys, "demo", models["s2st"], "--database", "a")[2][0]
