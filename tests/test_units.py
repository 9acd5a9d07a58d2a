from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from tests.helpers import speak
from transmodal import hub
from transmodal.errors import InputError
from transmodal.local.phrasebook import write_sentences
from transmodal.nn.spectra import mel_filters, track_pitch
from transmodal.units.encoders import MfccEncoder, Wav2vecEncoder, WhisperEncoder
from transmodal.units.projection import standardising, voice_invariant
from transmodal.units.quantiser import Quantiser, train_codebook
from transmodal.units.sequences import collapse
from transmodal.units.settings import CodebookSettings, FeatureSettings


@pytest.fixture(scope="module")
def speech():
    return speak("the painter found the old clock in the kitchen")


def settings(encoder="mfcc", model="", layer=0, collapsed=True, max_frames=400, invariant=0):
    return CodebookSettings(
        model,
        FeatureSettings(encoder, layer, smoothing=0, collapse=collapsed),
        invariant,
        12,
        max_frames,
    )


@given(st.lists(st.integers(0, 3), min_size=1))
def test_collapsing_loses_nothing(frames):
    units, durations = collapse(np.array(frames))
    assert np.repeat(units, durations).tolist() == frames
    assert (np.diff(units) != 0).all()


def test_mel_filters_are_whispers():
    assert np.allclose(
        mel_filters(400, 80).T, transformers.WhisperFeatureExtractor().mel_filters, atol=1e-6
    )


@pytest.mark.parametrize("hertz", [85, 130, 220, 330])
def test_pitch_of_a_sawtooth(hertz):
    pitch, periodicity = track_pitch(torch.arange(8000) * hertz / 16000 % 1 - 0.5)
    assert float(pitch.median()) == pytest.approx(hertz, rel=0.03)
    assert periodicity.median() > 0.8 > 0.5 > track_pitch(torch.randn(8000))[1].median()


@torch.inference_mode()
def test_whisper_encoder_matches_transformers(speech):
    # Silent ends, because transformers reflects the waveform there and we pad it with zeros.
    name, samples = "openai/whisper-tiny", np.pad(np.resize(speech, 29 * 16000), 8000)
    theirs = hub.pretrained(transformers.WhisperModel, name).encoder
    inputs = transformers.WhisperFeatureExtractor()(
        samples, sampling_rate=16000, return_tensors="pt"
    )
    states = theirs(inputs.input_features, output_hidden_states=True).hidden_states[2][0]
    expected = torch.layer_norm(states - theirs.embed_positions.weight, states.shape[1:])
    short, long = torch.tensor(speech), torch.tensor(np.resize(speech, 31 * 16000))
    encoder = WhisperEncoder(name, 2)
    features = encoder.encode([short, torch.tensor(samples), long])
    assert torch.allclose(features[1], expected, atol=2e-3)
    assert torch.allclose(features[0], encoder.encode([short])[0], atol=1e-3)
    assert len(features[2]) == 31 * 50


@pytest.mark.parametrize("family", ["Hubert", "Wav2Vec2", "WavLM"])
@pytest.mark.parametrize("large", [False, True])
def test_wav2vec_family_gives_the_chosen_layer(tmp_path, speech, family, large):
    config = getattr(transformers, f"{family}Config")(
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[16] * 7,
        do_stable_layer_norm=large,
        feat_extract_norm="layer" if large else "group",
    )
    theirs = getattr(transformers, f"{family}Model")(config).eval()
    extractor = transformers.Wav2Vec2FeatureExtractor(do_normalize=large)
    for part in (theirs, extractor):
        part.save_pretrained(tmp_path / "model")
    inputs = extractor(speech, sampling_rate=16000, return_tensors="pt")
    expected = theirs(**inputs, output_hidden_states=True).hidden_states[2][0]
    train_codebook(
        [speech], settings(family.lower(), str(tmp_path / "model"), 2), tmp_path / "codebook", 0
    )
    (features,) = Quantiser(tmp_path / "codebook").features([speech])
    assert torch.allclose(features, expected, atol=1e-4)
    assert not any(
        str(tmp_path) in path.read_text() for path in (tmp_path / "codebook").rglob("*.json")
    )
    with pytest.raises(InputError, match="no layer 4"):
        Wav2vecEncoder(str(tmp_path / "model"), 4)


def test_the_projection_drops_what_perturbing_changes():
    mixing = torch.linalg.qr(torch.randn(6, 6)).Q
    content, voice = torch.randn(2000, 3), 5 * torch.randn(2, 2000, 3)
    first, second = (torch.cat([content, each], dim=1) @ mixing for each in voice)
    projection = voice_invariant(first, first - second, 3)
    assert (projection(first) * projection(second)).sum(dim=1).mean() > 0.9
    assert (standardising(first)(first) * standardising(first)(second)).sum(dim=1).mean() < 0.3


def test_invariant_units_differ_less_between_voices(tmp_path):
    texts = [each.ko for each in write_sentences(80, 0)]
    training = [speak(text, "ko+m1") for text in texts[:50]]
    distances = []
    for invariant in (0, 48):
        chosen = settings("whisper", "openai/whisper-base", 6, True, 20000, invariant)
        train_codebook(training, replace(chosen, size=80), tmp_path / str(invariant), 0)
        quantiser = Quantiser(tmp_path / str(invariant))
        man, woman = (
            [units.tolist() for units, _ in quantiser.quantise(speak(t, voice) for t in texts[50:])]
            for voice in ("ko+m1", "ko+f2")
        )
        distances.append(
            np.mean(list(map(Levenshtein.normalized_distance, man, woman, strict=True)))
        )
    assert distances[1] < 0.8 * distances[0]


def test_mfcc_has_fifty_frames_a_second():
    assert MfccEncoder().encode([torch.randn(32000)])[0].shape == (100, 39)


def test_kmeans_reads_no_more_than_it_needs(tmp_path, speech):
    read = []
    endless = (read.append(1) or speech for _ in iter(int, 1))
    train_codebook(endless, settings(), tmp_path / "codebook", 0)
    assert len(read) < 20


def test_fingerprint_follows_the_codebook_and_collapsing_is_recorded(tmp_path, speech):
    for name, seed, collapsed in (("a", 0, True), ("b", 1, True), ("c", 0, False)):
        train_codebook([speech], settings(collapsed=collapsed), tmp_path / name, seed)
    first, reseeded, uncollapsed = (Quantiser(tmp_path / name) for name in "abc")
    assert first.kind.fingerprint == uncollapsed.kind.fingerprint != reseeded.kind.fingerprint
    assert (
        np.repeat(*first.quantise([speech])[0]).tolist()
        == uncollapsed.quantise([speech])[0][0].tolist()
    )
    with pytest.raises(InputError, match="made for uncollapsed units"):
        first.kind.require_same(uncollapsed.kind, "file")
