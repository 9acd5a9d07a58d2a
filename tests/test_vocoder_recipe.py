"""The vocoder recipe with a trained d-vector, on four synthetic speakers."""

import argparse
import itertools
import json
import shutil

import numpy as np
import pytest
import torch

import transmodal
from tests.helpers import COLOURS, cli, fairseq, results_of, speak
from transmodal.media import write_wav
from transmodal.nn.spectra import track_pitch
from transmodal.running import Run
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.speech.voice_corpus import VoiceCorpus

VOICES = ["m1", "f2", "m7", "f5"]
LEARNING = [
    "corpus.language=en",
    "speakers.training={updates: 80, batch_size: 12}",
    # MFCC units would tell the vocoder who is speaking, and leave the d-vector nothing to do.
    "codebook={model: openai/whisper-tiny, size: 30, invariant_dimensions: 16, max_frames: 8000}",
    "codebook.features={encoder: whisper, layer: 4}",
    "vocoder.model={width: 64, frame_layers: 2}",
    "vocoder.training={updates: 400, batch_size: 6, save_every: 400}",
    "split={valid: 0.1, test: 0.2}",
]


@pytest.fixture(scope="module")
def exp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speakers")
    phrases = zip(itertools.cycle(VOICES), list(itertools.permutations(COLOURS["en"], 3))[::2])
    speakers = {}
    for index, (voice, words) in enumerate(phrases):
        write_wav(folder / f"{index}.wav", [speak(" ".join(words), f"en-us+{voice}")])
        speakers[index] = voice
    (folder / "wav.scp").write_text("".join(f"u{n} {folder}/{n}.wav\n" for n in speakers))
    (folder / "utt2spk").write_text("".join(f"u{n} {speakers[n]}\n" for n in speakers))
    exp = tmp_path_factory.mktemp("vocoder") / "exp"
    return Run("kaldi/vocoder", corpus=folder, exp=exp, config="tiny", overrides=LEARNING).start()


def pitch(samples):
    hertz, periodicity = track_pitch(torch.tensor(samples))
    return float(hertz[periodicity > 0.6].median())


def test_the_trained_encoder_knows_the_speakers_of_unseen_recordings(exp):
    audio, voices = AudioCorpus(exp / "audio"), VoiceCorpus(exp / "speakers")
    known = audio.select("train")
    vectors = torch.stack([voices.voice(each) for each in known])
    right = [
        audio.utterances[known[(vectors @ voices.voice(each)).argmax()]].speaker
        == audio.utterances[each].speaker
        for each in audio.select("test")
    ]
    assert voices.encoder_kind == "ecapa" and np.mean(right) >= 0.9


def test_conversions_are_nearer_the_wanted_speaker(exp):
    results = results_of(exp)
    assert results["voice_match"] >= 75 and results["voice_judge_error"] <= 10
    assert "Voice conversion" in (exp / "report.html").read_text()


def test_speech_keeps_the_source_speakers_voice_unless_told_otherwise(exp):
    # Several phrases, because one gives a low voice too few clearly periodic frames to measure.
    text = "green white red. red blue green. yellow white blue. blue green yellow."
    man, woman = (speak(text, f"en-us+{voice}") for voice in VOICES[:2])
    system = transmodal.load(exp / "model")
    for source, voice in itertools.product((man, woman), (None, man, woman)):
        wanted = pitch(source if voice is None else voice)
        assert pitch(system.resynthesize(source, voice)) == pytest.approx(wanted, rel=0.2)
    nameless = transmodal.load(exp / "model", source_voice=False)
    assert nameless.units(man).voice is None
    assert pitch(nameless.resynthesize(man)) == pytest.approx(
        pitch(nameless.resynthesize(woman)), rel=0.2
    )


def test_a_unit_files_voice_is_used_only_by_the_encoder_that_made_it(exp, tmp_path, capsys):
    write_wav(tmp_path / "in.wav", [speak("green white red", "en-us+f2")])

    def run(command, path, *words):
        words = [*words, "--model", exp / "model", "--out-dir", tmp_path / "out", "--overwrite"]
        return cli(capsys, command, path, *words)[2] or (tmp_path / "out" / "in.wav").read_bytes()

    nameless = run("resynthesize", tmp_path / "in.wav", "--no-source-voice")
    run("units", tmp_path / "in.wav")
    stored = json.loads((path := tmp_path / "out" / "in.json").read_text())
    assert run("speak", path) != nameless
    path.write_text(json.dumps(stored | {"voice": stored["voice"] | {"vector": [1.0]}}))
    assert "the voice must have 8 numbers" in run("speak", path)[0]
    path.write_text(json.dumps(stored | {"voice": {"encoder": "another", "vector": [1.0]}}))
    assert run("speak", path) == nameless
    del stored["voice"]
    path.write_text(json.dumps(stored | {"format_version": 1}))
    assert run("speak", path) == nameless


def test_a_bundle_of_format_1_speaks_as_it_did(model, korean, tmp_path):
    old = shutil.copytree(model, tmp_path / "old")
    config = json.loads((old / "config.json").read_text())
    del config["speaker_encoder"], config["spoken_language"], config["vocabulary"]["layout"]
    del config["translator"]["post_norm"], config["translator"]["gelu"]
    del config["vocoder"]["borrowed_voices"]
    (old / "config.json").write_text(json.dumps(config | {"format_version": 1}))
    spoken = (transmodal.load(each).translate(korean[0], "en") for each in (old, model))
    assert np.array_equal(*spoken)


def test_a_resumed_gan_has_both_sides_weights_and_optimiser_state(exp, tmp_path):
    def train(folder, updates):
        options = (
            "--task unit_vocoder --arch hifigan_vocoder --width 8 --channels 32 --kernels [3] "
            "--segment-frames 6 --criterion gan_vocoder_loss --discriminator-width 32 "
            "--mel-only-updates 2 --optimizer adam --lr 0.001 --batch-size 2"
        )
        words = [*options.split(), "--max-update", updates, "--save-dir", tmp_path / folder]
        done = fairseq("train", exp / "units", *words)
        assert done.returncode == 0, done.stdout
        with torch.serialization.safe_globals([argparse.Namespace]):
            return torch.load(tmp_path / folder / "checkpoint_last.pt")

    halfway = train("broken", 5)
    resumed, unbroken = train("broken", 8), train("unbroken", 8)
    moments = [each["last_optimizer_state"]["state"] for each in (resumed, unbroken)]
    assert {int(state["step"]) for state in moments[0].values()} == {8, 6}
    torch.testing.assert_close(*moments, atol=1e-4, rtol=1e-3)
    for side in ("model", "criterion"):
        earlier, ours, theirs = (
            torch.cat([each.flatten() for each in run[side].values() if torch.is_tensor(each)])
            for run in (halfway, resumed, unbroken)
        )
        assert torch.allclose(ours, theirs, atol=1e-5)
        assert not torch.allclose(ours, earlier, atol=1e-4)


def test_the_phrasebook_trains_the_inverse_stft_generator_against_discriminators(tmp_path):
    overrides = [
        "vocoder={kind: istft, model: {width: 16, unit_layers: 1, frame_layers: 1}}",
        "vocoder.adversaries={discriminator_width: 32, mel_only_updates: 36}",
        "speakers.encoder=voiceprint",
    ]
    exp = Run("phrases/vocoder", exp=tmp_path / "exp", config="tiny", overrides=overrides).start()
    assert "loss_discriminator" in (exp / "vocoder" / "train.log").read_text()
    assert "Vocoder: istft" in (exp / "report.html").read_text()
    assert "resynthesis_uer_en" in results_of(exp)
