"""Checkpoints made by fairseq's own classes, and the same outputs from their bundles."""

import argparse
import json
import os
import pickle

import joblib
import numpy as np
import pytest
import torch
from fairseq.data import Dictionary
from fairseq.models.transformer import TransformerModel
from fairseq.sequence_generator import SequenceGenerator
from omegaconf import OmegaConf
from sklearn.cluster import MiniBatchKMeans
from speech_peers import fairseq_hubert, fairseq_vocoder

import transmodal
from tests.helpers import cli, speak
from transmodal import InputError
from transmodal.pickles import read_centroids, read_checkpoint
from transmodal.running import Run
from transmodal.speech.importing import Import
from transmodal.speech.recording import Segment, UnitRecording

UNITS, LAYER = 12, 2
HUBERT = {
    "encoder_layers": 3,
    "encoder_embed_dim": 32,
    "encoder_ffn_embed_dim": 48,
    "encoder_attention_heads": 2,
    "conv_pos": 16,
    "conv_feature_layers": "[(24,10,5)] + [(24,3,2)] * 4 + [(24,2,2)] * 2",
}
VOCODER = {"num_embeddings": UNITS, "upsample_initial_channel": 128}
D_VECTOR = {"multispkr": True, "embedder_params": True, "embedder_dim": 256, "model_in_dim": 256}


@pytest.fixture(scope="module")
def speech():
    return speak("the quick brown fox jumps over the lazy dog")


def write_units(folder, speech, **options):
    model = fairseq_hubert(folder / "hubert.pt", **(HUBERT | options))
    samples = torch.tensor(speech)[None]
    if options.get("normalize"):
        samples = torch.nn.functional.layer_norm(samples, samples.shape)
    frames = model.extract_features(samples, output_layer=LAYER)[0][0].detach().numpy()
    kmeans = MiniBatchKMeans(UNITS, n_init=1, random_state=0).fit(frames)
    joblib.dump(kmeans, folder / "train.km")
    return (folder / "hubert.pt", LAYER, folder / "train.km"), frames, kmeans.predict(frames)


@pytest.fixture(scope="module")
def units(tmp_path_factory, speech):
    return write_units(tmp_path_factory.mktemp("units"), speech)[0]


def write_translator(folder, layout):
    """A model taught for a moment to reverse its units, so that it ends as trained ones do."""
    dictionary, utut = Dictionary(), layout == "utut"
    by_frequency = ["7", "<ko>", "3", "11", "<en>", "0", "5", "1", "9", "madeupword0000"]
    for symbol in map(str, range(UNITS)) if utut else by_frequency:
        dictionary.add_symbol(symbol)
    dictionary.save(str(folder / "dict.txt"))
    for symbol in ["[en]", "[es]", "[ko]", "<mask>"] if utut else []:
        dictionary.add_symbol(symbol)
    sizes = {"embed_dim": 32, "ffn_embed_dim": 48, "attention_heads": 2, "layers": 2}
    args = argparse.Namespace(
        **{
            f"{side}_{name}": value
            for side in ("encoder", "decoder")
            for name, value in (sizes | {"normalize_before": utut}).items()
        },
        activation_fn="gelu" if utut else "relu",
        share_decoder_input_output_embed=True,
        dropout=0.0,
    )
    task = argparse.Namespace(source_dictionary=dictionary, target_dictionary=dictionary)
    model = TransformerModel.build_model(args, task)

    def tokens(units, language, start=()):
        words = (
            ["<s>", *units, "</s>", f"[{language}]"] if utut else [f"<{language}>", *units, "</s>"]
        )
        return [dictionary.index(str(word)) for word in (*start, *words)]

    optimizer = torch.optim.Adam(model.parameters(), 0.005)
    for step in range(120):
        rows = np.random.default_rng(step).choice([7, 3, 11, 0, 5, 1, 9], (8, 3 + step % 3))
        source = torch.tensor([tokens(row, "ko") for row in rows])
        target = torch.tensor([tokens(r[::-1], "en", ["[en]" if utut else "</s>"]) for r in rows])
        optimizer.zero_grad()
        logits = model(source, None, target[:, :-1])[0]
        torch.nn.functional.cross_entropy(logits.mT, target[:, 1:]).backward()
        optimizer.step()
    cfg = {"model": args, "task": {"langs": "en,es,ko"} if utut else {}}
    torch.save({"cfg": cfg, "model": model.state_dict()}, folder / "translator.pt")
    return model.eval(), dictionary, tokens


def write_lstm(path):
    network = torch.nn.Module()
    network.lstm, network.linear = torch.nn.LSTM(40, 256, 3), torch.nn.Linear(256, 256)
    state = network.state_dict() | {"similarity_weight": torch.ones(1)}
    torch.save({"model_state": state}, path, _use_new_zipfile_serialization=False)
    return network


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"extractor_mode": "layer_norm", "layer_norm_first": True, "normalize": True},
        {"conv_feature_layers": "[(32,10,5)] + [(32,3,2)] * 6", "conv_bias": True},
    ],
)
def test_hubert_and_kmeans_give_fairseqs_units(tmp_path, speech, options, capsys):
    (hubert, layer, kmeans), frames, expected = write_units(tmp_path, speech, **options)
    words = ["--hubert", hubert, "--layer", layer, "--kmeans", kmeans, "-o", tmp_path / "model"]
    assert cli(capsys, "import", *words)[0] == 0
    system = transmodal.load(tmp_path / "model")
    assert np.allclose(system.quantiser.features([speech])[0], frames, atol=2e-4)
    assert np.repeat(*system.quantiser.quantise([speech])[0]).tolist() == expected.tolist()
    assert {path.suffix for path in (tmp_path / "model").rglob("*.*")} == {".json", ".safetensors"}
    with pytest.raises(InputError, match="has no vocoder"):
        system.resynthesize(speech)
    assert "already exists" in cli(capsys, "import", *words)[2][0]


@pytest.mark.parametrize("layout", ["ko_utut", "utut"])
def test_a_translator_writes_what_fairseqs_generator_does(tmp_path, units, layout):
    model, dictionary, tokens = write_translator(tmp_path, layout)
    listing = tmp_path / "dict.txt" if layout == "ko_utut" else None
    bundle = Import(*units, tmp_path / "translator.pt", listing).write(tmp_path / "model")
    system = transmodal.load(bundle, precision="fp32")
    kind = system.quantiser.kind
    assert kind.collapsed == (layout == "utut")
    sentences = [[7, 3, 11], [0, 5, 1, 9, 7], [9, 1, 0, 3], [2, 3, 5, 0]]  # Ko_utut lacks unit 2.
    recordings = [UnitRecording(kind, "ko", [Segment(0, each)]) for each in sentences]
    for sentence, ours in zip(
        sentences, system.translate_units(recordings, "en", "ko"), strict=True
    ):
        sample = {"net_input": {"src_tokens": torch.tensor([tokens(sentence, "ko")])}}
        if layout == "utut":
            generator = SequenceGenerator([model], dictionary, 5, eos=dictionary.index("[en]"))
            best = generator.generate([model], sample)[0][0]
        else:
            sample["net_input"]["src_lengths"] = None
            tag = torch.tensor([[dictionary.index("<en>")]])
            generator = SequenceGenerator([model], dictionary, 5)
            best = generator.generate([model], sample, prefix_tokens=tag)[0][0]
        theirs = [dictionary[token] for token in best["tokens"]]
        assert ours.units() == [int(each) for each in theirs if each.isdecimal()] != []
    if layout == "utut":
        with pytest.raises(InputError, match="give --from"):
            system.translate_units(recordings, "en")


@pytest.mark.parametrize("collapse", [True, False])
@pytest.mark.parametrize("speaker_id", [None, 3])
def test_a_vocoder_gives_fairseqs_samples(tmp_path, units, speech, speaker_id, collapse):
    table = {"multispkr": True, "model_in_dim": 256} if speaker_id else {}
    peer = fairseq_vocoder(tmp_path / "g_0", **VOCODER, **table)
    options = {"vocoder": tmp_path / "g_0", "speaker_id": speaker_id, "collapse": collapse}
    system = transmodal.load(Import(*units, **options).write(tmp_path / "model"), precision="fp32")
    code, voice = torch.tensor([system.units(speech).units()]), torch.tensor([[speaker_id or 0]])
    expected = peer(code=code, spkr=voice, dur_prediction=collapse)[0, 0]
    assert np.allclose(system.resynthesize(speech), expected, atol=1e-5) and expected.std() > 1e-3
    with pytest.raises(InputError, match="has one voice only"):
        system.resynthesize(speech, voice=speech)


@pytest.fixture(scope="module")
def av2av(tmp_path_factory, units):
    folder = tmp_path_factory.mktemp("av2av")
    peer, lstm = fairseq_vocoder(folder / "g_0", **VOCODER, **D_VECTOR), write_lstm(folder / "d.pt")
    torch.save({"audio": {"en": torch.load(folder / "g_0")["generator"]}}, folder / "renderer.pt")
    write_translator(folder, "utut")
    vocoder = {"vocoder": folder / "renderer.pt", "speaker_encoder": folder / "d.pt"}
    request = Import(*units, folder / "translator.pt", **vocoder, vocoder_language="en")
    return request.write(folder / "model"), peer, lstm


def test_av2av_speaks_in_the_source_speakers_d_vector(av2av, speech):
    from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

    bundle, peer, lstm = av2av
    system, samples = transmodal.load(bundle, precision="fp32"), speech[:40000]
    filters = mel_filter_bank(201, 40, 0, 8000, 16000, "slaney", "slaney")
    power = spectrogram(
        samples, window_function(400), 400, 160, power=2, mel_filters=filters, pad_mode="constant"
    )
    windows = torch.tensor(np.stack([power.T[:160], power.T[80:240]], axis=1)).float()
    vectors = lstm.linear(lstm.lstm(windows)[1][0][-1]).relu()
    expected = (vectors / vectors.norm(dim=1, keepdim=True)).mean(dim=0)
    encoder = transmodal.speakers.load_speaker_encoder(f"lstm:{bundle / 'speaker'}")
    assert torch.allclose(encoder.embed(samples), expected / expected.norm(), atol=1e-4)
    recording = system.units(speech)
    code, voice = torch.tensor([recording.units()]), torch.tensor([[recording.voice.vector]])
    spoken = peer(code=code, spkr=voice, dur_prediction=True)[0, 0]
    assert np.allclose(system.speak(recording), spoken, atol=1e-5)
    with pytest.raises(InputError, match="speaks en, not es"):
        system.translate(speech, "es", "ko")


def test_an_imported_bundle_is_fine_tuned(av2av, tmp_path):
    overrides = [
        "corpus={train: 8, valid: 2, test: 2}",
        "translator.training={updates: 3, learning_rate: 0.0001}",
        "vocoder={training: {updates: 2}, adversaries: {mel_only_updates: 1}}",
    ]
    options = {"config": "tiny", "overrides": overrides, "init": str(av2av[0])}
    exp = Run("phrases/s2st", exp=tmp_path / "exp", **options).start()
    before, after = (transmodal.load(each, precision="fp32") for each in (av2av[0], exp / "model"))
    assert after.description.vocabulary == before.description.vocabulary
    for part in ("translator", "vocoder"):
        old, new = (
            torch.cat([weight.flatten() for weight in getattr(system, part).parameters()])
            for system in (before, after)
        )
        assert 0 < (old - new).abs().max() < 0.01


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layer": 4}, "hubert.pt: has layers 1 to 3"),
        ({"kmeans": "wide.npy"}, "clusters 33 features"),
        ({"kmeans": "config.json"}, "not a k-means model"),
        ({"hubert": "g_0"}, "not a fairseq HuBERT"),
        ({"hubert": "config.json"}, "not a PyTorch checkpoint"),
        ({"hubert": "absent.pt"}, "No such file"),
        ({"translator": "g_0"}, "not a fairseq Transformer"),
        ({"vocoder": "g_0"}, "has no duration predictor"),
        ({"vocoder": "g_0", "kmeans": "few.npy"}, "has 12 units, but k-means 5"),
        ({"speaker-encoder": "g_0"}, "--speaker-encoder needs --vocoder"),
    ],
)
def test_parts_that_do_not_fit_are_refused(tmp_path, units, capsys, monkeypatch, changes, cause):
    monkeypatch.chdir(tmp_path)
    fairseq_vocoder(tmp_path / "g_0", **VOCODER, dur_predictor_params=None)
    np.save("wide.npy", np.eye(UNITS, 33))
    np.save("few.npy", np.eye(5, 32))
    options = dict(zip(("hubert", "layer", "kmeans"), units, strict=True)) | changes
    words = [f"--{name}={value}" for name, value in options.items()]
    status, _, (error,) = cli(capsys, "import", *words, "--collapse", "-o", "model")
    assert status == 1 and cause in error and not (tmp_path / "model").exists()


def test_pickled_code_is_never_run(tmp_path):
    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Hostile()}, tmp_path / "new.pt")
    torch.save({"model": Hostile()}, tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    for name in ("new.pt", "old.pt"):
        with pytest.raises(InputError, match=r"would run posix\.mkdir"):
            read_checkpoint(tmp_path / name)
    (tmp_path / "plain.bin").write_bytes(pickle.dumps(Hostile()))
    joblib.dump(argparse.Namespace(cluster_centers_=np.array([[Hostile()]])), tmp_path / "in.bin")
    for name in ("plain.bin", "in.bin"):
        with pytest.raises(InputError, match="not a k-means model"):
            read_centroids(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_options_are_read_out_of_omegaconf_and_never_evaluated(tmp_path, units):
    stored = read_checkpoint(units[0])
    options = json.loads(json.dumps({"model": HUBERT | {"latent_temp": [2, 0.5], "x": None}}))
    torch.save(stored | {"cfg": OmegaConf.create(options)}, tmp_path / "hubert.pt")
    assert read_checkpoint(tmp_path / "hubert.pt")["cfg"] == options
    options["model"]["conv_feature_layers"] = f"__import__('os').mkdir('{tmp_path}/ran')"
    torch.save(stored | {"cfg": options}, tmp_path / "hubert.pt")
    with pytest.raises(InputError, match="options are unusable"):
        Import(tmp_path / "hubert.pt", *units[1:]).write(tmp_path / "model")
    assert not (tmp_path / "ran").exists()
