import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import transmodal
from tests.helpers import cli, encode, nearest, speak
from transmodal.bundle import load_tensors, save_tensors
from transmodal.media import SAMPLE_RATE, read_audio, write_wav
from transmodal.nn.beam_search import Hypothesis


@pytest.fixture
def run(capsys, model, tmp_path):
    def run(command, *words, model=model):
        return cli(capsys, command, *words, "--model", model, "--out-dir", tmp_path / "out")

    return run


def imported_by(code):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"], text=True
    )
    return set(listing.split())


def test_help_imports_nothing_heavy():
    assert not {"numpy", "torch", "pydantic"} & imported_by(
        "from transmodal import cli; cli.build_parser().format_help()"
    )


def test_translating_needs_no_fairseq(model, korean):
    loaded = imported_by(
        f"import transmodal; transmodal.load({str(model)!r}).translate({str(korean[0])!r}, 'en')"
    )
    assert "torch" in loaded and "fairseq" not in loaded


def test_everything_listed_loads(capsys):
    from transmodal import registry

    assert "vocoders: hifigan" in cli(capsys, "list")[1]
    assert all(
        callable(registry.get(kind, name))
        for kind in registry.KINDS
        for name in registry.names(kind)
    )


def test_command_python_and_recipe_agree_with_a_moved_bundle(run, model, trained, korean, tmp_path):
    moved = shutil.copytree(model, tmp_path / "moved 모델")
    assert run("translate", *korean[:3], "--to", "EN", model=moved)[0] == 0
    written = read_audio(tmp_path / "out" / korean[0].name)
    assert np.allclose(written, transmodal.load(moved).translate(korean[0], to="en"), atol=0.02)
    assert np.allclose(
        written, read_audio(trained / "decode/ko_en/translation" / korean[0].name), atol=0.02
    )
    assert {path.suffix for path in moved.rglob("*.*")} == {".json", ".safetensors"}
    assert not any(str(trained.parent) in path.read_text() for path in moved.rglob("*.json"))


@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [("mp3", "libmp3lame", {"layout": "stereo"}), ("mp4", "aac", {"picture_seconds": 3})],
)
def test_other_formats_give_the_same_sentence(model, korean, tmp_path, suffix, codec, options):
    system = transmodal.load(model)
    files = [
        encode(tmp_path / f"가 {path.stem}.{suffix}", read_audio(path), codec, 44100, **options)
        for path in korean
    ]
    clean, coded = (
        [each.units() for each in system.translate_each(paths, "en")] for paths in (korean, files)
    )
    # MFCC units, which keep the tests quick, are upset by a codec now and then.
    assert np.mean([nearest(units, clean) == index for index, units in enumerate(coded)]) >= 0.75


def test_bad_files_are_named_and_the_others_done(run, korean, tmp_path):
    write_wav(silent := tmp_path / "silent.wav", [np.zeros(SAMPLE_RATE, np.float32)])
    (empty := tmp_path / "empty.wav").touch()
    (cut := tmp_path / "cut.wav").write_bytes(korean[0].read_bytes()[:20000])
    (text := tmp_path / "text.mp3").write_text("no sound here")
    twin = shutil.copy(korean[2], tmp_path / f"{korean[0].stem}.flac")
    status, printed, errors = run(
        "translate", silent, korean[0], empty, cut, text, twin, korean[1], "--to", "en"
    )
    assert status == 1
    causes = zip(
        [silent, empty, cut, text, twin],
        ["silent", "empty", "truncated", "not audio", "same stem"],
        errors,
        strict=True,
    )
    assert all(cause in error.partition(f"{path}: ")[2] for path, cause, error in causes)
    assert printed.splitlines() == [str(path) for path in sorted((tmp_path / "out").iterdir())]
    assert [path.name for path in sorted((tmp_path / "out").iterdir())] == [
        path.name for path in korean[:2]
    ]


def test_nothing_is_overwritten_unasked_and_an_input_never(run, korean, tmp_path):
    (tmp_path / "out").mkdir()
    existing = shutil.copy(korean[1], tmp_path / "out" / korean[0].name)
    assert "already exists" in run("translate", korean[0], "--to", "en")[2][0]
    assert "overwrite the input" in run("translate", existing, "--to", "en", "--overwrite")[2][0]
    assert existing.read_bytes() == korean[1].read_bytes()
    assert run("translate", korean[0], "--to", "en", "--overwrite")[0] == 0
    assert existing.read_bytes() != korean[1].read_bytes()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--to", "fr"], "unknown language 'fr': this model has en, ko"),
        (["--to", "en", "--from", "ja"], "unknown language 'ja'"),
        (["--to", "en", "--from", "en"], "from en to en"),
        (["--to", "en", "--voice", "none.wav"], "none.wav"),
        (["--to", "en", "--beam", "0"], "beam"),
        (["--to", "en", "--device", "abacus"], "abacus"),
    ],
)
def test_bad_options_write_nothing(run, korean, tmp_path, options, cause):
    status, _, (error,) = run("translate", korean[0], *options)
    assert status == 1 and cause in error
    assert not (tmp_path / "out").exists()


def test_units_then_speak_is_resynthesize(run, model, korean, tmp_path):
    assert run("units", korean[0])[0] == 0
    stored = json.loads((units := tmp_path / "out" / f"{korean[0].stem}.json").read_text())
    assert stored["language"] == "ko"
    assert sum(stored["segments"][0]["durations"]) * 320 == pytest.approx(
        len(read_audio(korean[0])), abs=1000
    )
    assert run("speak", units)[0] == 0
    spoken = (tmp_path / "out" / korean[0].name).read_bytes()
    assert run("resynthesize", korean[0], "--overwrite")[0] == 0
    assert (tmp_path / "out" / korean[0].name).read_bytes() == spoken
    write_wav(voice := tmp_path / "voice.wav", [speak("another person is talking", "en-us+f4")])
    assert run("speak", units, "--overwrite", "--voice", voice)[0] == 0
    assert (tmp_path / "out" / korean[0].name).read_bytes() != spoken
    stored["kind"]["fingerprint"] = "another"
    units.write_text(json.dumps(stored))
    assert "mismatched codebook" in run("speak", units, "--overwrite")[2][0]


def test_a_bundle_with_another_codebook_or_damage_is_refused(run, model, korean, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "translator.safetensors").write_bytes(b"damaged")
    assert (
        "translator.safetensors: missing or damaged"
        in run("translate", korean[0], "--to", "en", model=copy)[2][0]
    )
    tensors, _ = load_tensors(path := copy / "codebook" / "codebook.safetensors")
    save_tensors(path, tensors | {"centroids": torch.flip(tensors["centroids"], [0])})
    assert "mismatched codebook" in run("resynthesize", korean[0], model=copy)[2][0]
    assert "not a model bundle" in run("units", korean[0], model=tmp_path)[2][0]


def test_a_long_recording_is_translated_piece_by_piece_in_order(model, korean):
    system, order = transmodal.load(model), list(range(len(korean))) * 2
    joined = np.concatenate(
        [np.pad(read_audio(korean[index]), (0, SAMPLE_RATE)) for index in order]
    )
    whole, *singles = system.translate_units(system.units_of_each([joined, *korean]), "en")
    alone = [each.units() for each in singles]
    found = [alone[nearest(segment.units, alone)] for segment in whole.segments]
    assert sum(
        units == alone[index] for units, index in zip(found, order, strict=True)
    ) >= 0.9 * len(order)
    assert len(system.speak(whole)) > len(order) * 1.5 * SAMPLE_RATE


def test_speech_already_in_the_target_language_is_pointed_out(model, korean, caplog):
    system = transmodal.load(model)
    system.translate(korean[0], "en")
    system.translate(korean[0], "ko", source="en")
    assert not caplog.text
    system.translate(korean[0], "ko")
    assert f"{korean[0]}: is in ko already" in caplog.text


def test_a_translation_that_never_ends_is_reported(model, korean, caplog, monkeypatch):
    system = transmodal.load(model)
    monkeypatch.setattr(system.translator, "search", lambda *_: [[Hypothesis([5, 6], [], 0, True)]])
    system.translate(korean[0], "en")
    assert "did not end" in caplog.text
