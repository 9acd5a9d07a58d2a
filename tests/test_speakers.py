import json

import numpy as np
import pytest
import torch

from tests.helpers import cli, speak
from transmodal import InputError
from transmodal.media import write_wav
from transmodal.scoring.speaker import Supervectors, cosine
from transmodal.speakers import load_speaker_encoder
from transmodal.speakers.ecapa import speechbrain_classes

VOICES = ["en-us+m1", "en-us+f2", "en-us+m7", "en-us+f5"]
TEXTS = [f"number {731 * count} is next, said the {count}th judge" for count in range(4, 10)]


def assert_saves(encoder, kind, folder, samples):
    encoder.save(folder)
    again = load_speaker_encoder(f"{kind}:{folder}")
    assert torch.allclose(again.embed(samples), encoder.embed(samples), atol=1e-5)
    assert encoder.embed(samples[:500]).shape == (encoder.width,)


def test_a_speechbrain_folder_gives_its_vectors_and_its_yaml_is_never_run(tmp_path):
    filterbank, ecapa = speechbrain_classes()
    from speechbrain.processing.features import InputNormalization

    sizes = {"channels": [32, 32, 32, 32, 96], "attention_channels": 8, "se_channels": 8}
    network = ecapa(24, lin_neurons=12, **sizes).eval()
    torch.save(network.state_dict(), tmp_path / "embedding_model.ckpt")
    (tmp_path / "hyperparams.yaml").write_text(f"x: !apply:os.mkdir ['{tmp_path}/ran']")
    samples = speak(TEXTS[0])
    levels = filterbank(n_mels=24)(torch.tensor(samples)[None])
    centred = InputNormalization(norm_type="sentence", std_norm=False)(levels, torch.ones(1))
    encoder = load_speaker_encoder(f"ecapa:{tmp_path}")
    expected = network(centred)[0, 0].detach()
    assert torch.allclose(encoder.embed(samples) / 12**0.5, expected / expected.norm(), atol=1e-4)
    assert not (tmp_path / "ran").exists()
    assert_saves(encoder, "ecapa", tmp_path / "saved", samples)


def test_a_transformers_model_gives_its_vectors(tmp_path):
    from transformers import Wav2Vec2FeatureExtractor, WavLMConfig, WavLMForXVector

    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = WavLMConfig(**sizes, num_hidden_layers=1, conv_dim=[8] * 7, tdnn_dim=[8] * 5)
    network, extractor = WavLMForXVector(config).eval(), Wav2Vec2FeatureExtractor()
    for part in (network, extractor):
        part.save_pretrained(tmp_path)
    samples, encoder = speak(TEXTS[0]), load_speaker_encoder(f"xvector:{tmp_path}")
    inputs = extractor(samples, sampling_rate=16000, return_tensors="pt")
    expected = network(**inputs).embeddings[0].detach().double().numpy()
    assert cosine(encoder.embed(samples).numpy(), expected / np.abs(expected).max()) > 0.9999
    assert_saves(encoder, "xvector", tmp_path / "saved", samples)


@pytest.mark.parametrize("name", ["ecapa", "lstm", "ears"])
def test_an_encoder_that_cannot_be_found_is_explained(name):
    with pytest.raises(InputError, match=r"needs a|not one of the speakers"):
        load_speaker_encoder(name)


def test_the_fitted_judge_tells_speakers_apart():
    speech = [[speak(text, voice) for text in TEXTS] for voice in VOICES]
    judge = Supervectors([samples for said in speech for samples in said[:4]])
    known, unknown = ([judge.embed(said[place]) for said in speech] for place in (4, 5))
    assert [np.argmax([cosine(a, b) for b in known]) for a in unknown] == [0, 1, 2, 3]


def test_speaker_similarity_prefers_the_same_voice(tmp_path, capsys):
    for folder, voice, texts in (
        ("real", VOICES[0], TEXTS),
        ("same", VOICES[0], TEXTS[::-1]),
        ("other", VOICES[1], TEXTS),
    ):
        for index, text in enumerate(texts):
            write_wav(tmp_path / folder / f"{index}.wav", [speak(text, voice)])
    words = ["score", "speaker", "--model", "voiceprint", "--json", "--ref", tmp_path / "real"]
    assert json.loads(cli(capsys, *words, "--hyp", tmp_path / "real")[1])["score"] > 99.99
    words += ["--hyp", tmp_path / "same", "--against", tmp_path / "other"]
    found = json.loads(cli(capsys, *words)[1])
    assert found["score"] > found["against"] + 5 and found["p_value"] < 0.05
    (tmp_path / "same" / "3.wav").unlink()
    assert "same: lacks a recording of 3" in cli(capsys, *words)[2][0]
