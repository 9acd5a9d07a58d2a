"""The soft sensor, on the simulated plant."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import transmodal
from tests.helpers import cli, results_of
from transmodal.running import Run
from transmodal.water.evaluation import Examination
from transmodal.water.fitting import FitSettings, study
from transmodal.water.noise import Noise, NoiseSettings
from transmodal.water.noise_network import train_noise
from transmodal.water.series import DAY, HOUR, Column, Series
from transmodal.water.tables.writing import write_series
from transmodal.water.trees import Trees, boost

SPLIT = 42 * 288
PROBES = ["pH", "conductivity", "temperature", "DO"]


@pytest.fixture(scope="module")
def sensor(soft_sensor):
    return transmodal.load(soft_sensor)


def fitted(series, target="TOC", **settings):
    return study(series, [target], FitSettings(trials=1, **settings)).finish_in_process(1)


def examined(sensor, series, split=SPLIT):
    return Examination(sensor, sensor.targets[0], series, series.times[split])


def thinned(series, name, every):
    values = series.column(name).values
    return series.with_values(name, np.where(np.arange(len(values)) % every, np.nan, values))


def test_it_beats_holding_and_needs_its_probes_to(sensor, plant):
    for sampling in ("daily", "weekly"):
        scores = examined(sensor, plant).scores(sampling)
        assert scores.nmae_ratio < 0.65 and 80 < scores.coverage < 99
    for name in PROBES:
        plant = plant.with_values(name, np.roll(plant.column(name).values, 5 * 288 + 100))
    assert examined(sensor, plant).scores("daily").nmae > 1.5 * scores.nmae


def test_the_scores_are_those_of_the_written_predictions(sensor, plant):
    exam, labels = examined(sensor, plant), plant.column("TOC").values
    run, held, last = exam.estimates(DAY, 0), [], None
    for row in np.flatnonzero(~np.isnan(labels)):
        held += [last] * int(row >= SPLIT)
        last = labels[row] if row % 288 == 0 else last
    assert run.held[::12] == pytest.approx(held)
    direct = sensor.predict(thinned(plant, "TOC", 288), delay="1s").estimates["TOC"]
    assert run.value == pytest.approx(direct.value[SPLIT:])


@given(
    st.integers(1, 1500),
    st.integers(0, 99),
    st.sampled_from(["values", "cut", "blank"]),
    st.sampled_from([0, "1d"]),
)
def test_changing_anything_after_a_moment_changes_no_prediction_up_to_it(
    sensor, plant, row, seed, change, delay
):
    series = changed = thinned(plant[SPLIT : SPLIT + 1600], "TN", 288)
    rng, is_later = np.random.default_rng(seed), np.arange(len(series)) >= row
    for column in series.columns:
        other = (
            rng.normal(size=len(series)) * 10.0 ** rng.integers(4) if change == "values" else np.nan
        )
        changed = changed.with_values(column.name, np.where(is_later, other, column.values))
    changed = replace(changed, times=changed.times + is_later * rng.integers(10 * DAY))
    before, after = (
        sensor.predict(each, delay)
        for each in (series, changed[:row] if change == "cut" else changed)
    )
    assert before.flags[:row] == after.flags[:row]
    for name, values in before.columns(parts=True).items():
        np.testing.assert_allclose(
            after.columns(parts=True)[name][:row], values[:row], rtol=1e-9, atol=1e-9
        )


def test_a_delayed_sample_counts_only_once_it_is_known(sensor, plant):
    series = thinned(plant[SPLIT : SPLIT + 900], "TOC", 900)
    doubled = series.with_values("TOC", 2 * series.column("TOC").values)
    usual, high = (sensor.predict(each, "2d").estimates["TOC"].value for each in (series, doubled))
    assert np.array_equal(usual[:576], high[:576]) and (high[576:] > usual[576:] + 1).all()


def test_without_any_sample_it_beats_the_usual_value(sensor, plant):
    later = plant[SPLIT:]
    labels = later.column("TOC").values
    found = sensor.predict(replace(later, columns=later.columns[:4])).estimates["TOC"]
    usual = np.nanmedian(plant[:SPLIT].column("TOC").values)
    assert np.nanmean(abs(found.value - labels)) < 0.8 * np.nanmean(abs(usual - labels))
    assert ((found.low < found.value) & (found.value < found.high)).all()


def test_it_learns_from_one_label_a_day(plant):
    sparse = fitted(thinned(plant, "TOC", 288 - 12)[:SPLIT], inputs=PROBES)
    assert examined(sparse, plant).scores("daily").nmae_ratio < 0.85


def test_it_forecasts(plant):
    ahead = fitted(plant[:SPLIT], inputs=PROBES, horizon="6h")
    assert ahead.predict(plant[:1]).times == ["2025-01-06T06:00:00+09:00"]
    assert examined(ahead, plant).scores("daily").nmae_ratio < 0.9


def test_where_probes_say_nothing_it_does_no_worse_than_holding():
    rng, times = np.random.default_rng(0), 1_700_000_000 + HOUR * np.arange(24 * 200)
    walks = 500 + rng.normal(size=(4, len(times))).cumsum(axis=1)
    series = Series(times, list(map(Column, ["x", "y", "z", "TOC"], walks, strict=True)))
    exam = examined(fitted(series[:3400]), series, 3400)
    for sampling in ("daily", "weekly"):
        assert exam.scores(sampling).nmae_ratio <= 1.02 and 82 < exam.scores(sampling).coverage < 97


def test_faulty_probes_are_flagged_and_a_wild_reading_is_ignored(sensor, plant):
    series = thinned(plant[:300], "TOC", 900)
    values = series.column("pH").values.copy()
    values[20], values[21], values[100:] = 99, np.nan, 7.001
    found = sensor.predict(series.with_values("pH", values))
    assert [found.flags[row] for row in (19, 20, 21, 101, 299)] == [
        "",
        "pH out_of_range",
        "pH missing",
        "",
        "pH stuck",
    ]
    assert found.estimates["TOC"].value[20] == pytest.approx(
        found.estimates["TOC"].value[19], rel=0.1
    )


def test_the_trees_predict_as_lightgbm_does():
    rows = np.random.default_rng(0).normal(size=(900, 5))
    booster = boost(rows[:600], np.sin(rows[:600, 0]) * rows[:600, 1], None, 30)
    assert Trees.of(booster, 2).predict(rows) == pytest.approx(2 * booster.predict(rows))


def test_the_noise_network_learns():
    features = np.random.default_rng(0).normal(size=(3000, 4))
    residuals = np.abs(features[:, 0]) - features[:, 1]
    examples = {
        "features": features[:2000],
        "residuals": residuals[:2000],
        "weights": np.ones(2000),
    }
    noise = Noise(train_noise(examples, NoiseSettings(), 1), 1)
    assert np.abs(noise.predict(features[2000:]) - residuals[2000:]).mean() < 0.2


def test_the_commands_need_no_fairseq_and_predicting_no_torch(plant, tmp_path):
    renamed = [replace(each, name="=A1()") if each.name == "TP" else each for each in plant.columns]
    write_series(tmp_path / "in.csv", replace(plant, columns=renamed)[:4000])
    for words, absent in (
        ("inspect in.csv", "torch"),
        ("fit in.csv --targets toc,=A1() --model m --trials 1", "fairseq"),
        ("predict in.csv --model m -o out.csv", "torch"),
    ):
        code = "import sys; from transmodal.cli import main; "
        code += f"sys.exit(main() or '{absent}' in sys.modules)"
        subprocess.run(
            [sys.executable, "-c", code, "water", *words.split()], cwd=tmp_path, check=True
        )
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header[:5] == ["time", "toc", "toc_low", "toc_high", "'=A1()"] and len(rows) == 4000
    assert float(rows[12][1]) == plant.column("TOC").values[12]
    assert (tmp_path / "m" / "report.html").read_text().count("<img") == 12


def test_bad_input_gets_one_line_and_replaces_nothing(soft_sensor, plant, tmp_path, capsys):
    table, notes, new = tmp_path / "in.csv", tmp_path / "notes.csv", tmp_path / "new"
    write_series(table, plant[:100])
    write_series(notes, replace(plant, columns=plant.columns[1:])[:100])
    damaged = shutil.copytree(soft_sensor, tmp_path / "damaged")
    (damaged / "sensor.safetensors").write_bytes(b"")
    before = table.read_bytes(), notes.read_bytes()
    for words, cause in (
        (["fit", table, "--targets", "COD", "--model", new], "has no column COD"),
        (["fit", table, "--targets", "TOC", "--model", new], "needs 12 samples"),
        (["fit", table, "--targets", "TOC", "--model", new, "--horizon", "soon"], "not a duration"),
        (["fit", table, "--targets", "TOC", "--model", soft_sensor], "--overwrite"),
        (["fit", table, "--targets", "TOC", "--model", tmp_path, "--overwrite"], "choose another"),
        (["predict", table, "--model", soft_sensor, "-o", table, "--overwrite"], "is an input"),
        (["predict", table, "--model", soft_sensor, "-o", notes], "--overwrite"),
        (["predict", notes, "--model", soft_sensor, "-o", new], "has no column pH"),
        (["predict", table, "--model", damaged, "-o", new], "damaged"),
    ):
        status, _, errors = cli(capsys, "water", *words)
        assert status == 1 and len(errors) == 1 and cause in errors[0], errors
    assert before == (table.read_bytes(), notes.read_bytes()) and not new.exists()


def test_the_recipe_trains_its_noise_network_with_fairseq(plant, tmp_path):
    write_series(tmp_path / "in.csv", plant)
    overrides = ["corpus.targets=[TOC]"]
    exp = Run(
        "table/water",
        corpus=tmp_path / "in.csv",
        exp=tmp_path / "exp",
        config="tiny",
        overrides=overrides,
    ).start()
    assert results_of(exp)["nmae_ratio"] < 0.65
    logged = (exp / "noise" / "site" / "0" / "train.log").read_text().splitlines()
    losses = [
        float(json.loads(line.rpartition("| ")[2])["loss"])
        for line in logged
        if "train_inner" in line
    ]
    assert losses[-1] < 0.95 * losses[0]
    assert list(transmodal.load(exp / "model").predict(plant[:9]).estimates) == ["TOC"]
