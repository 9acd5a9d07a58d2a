import json
import shutil

import numpy as np
import pytest
import torch

import transmodal
from tests.helpers import cli, results_of
from tests.videos import rest, say, write_video
from transmodal.lips.clips import read_clips
from transmodal.lips.clusters.analysis import HallucinationRate, Usage, repeated_characters
from transmodal.lips.clusters.coder import Coder, train_coder
from transmodal.lips.clusters.corpus import ClusterCorpus
from transmodal.lips.clusters.scenes import Scene, Scenes
from transmodal.lips.clusters.settings import EncoderSettings, LstmShape
from transmodal.lips.clusters.translator import ClusterTranslator
from transmodal.lips.search import joint_search
from transmodal.lips.settings import SearchSettings
from transmodal.running import Run

TRANSLATING = [
    "translator={units: 64, dropout: 0}",
    "training={updates: 250, learning_rate: 0.01, warmup: 20, save_every: 125}",
]


@pytest.fixture(scope="module")
def learned(tmp_path_factory, colour_clips):
    settings = [
        *TRANSLATING,
        "pretraining.training={updates: 250, save_every: 250}",
        "noise.snr=-3",
    ]
    exp = tmp_path_factory.mktemp("clusters") / "exp"
    return Run("clips/clusters", 1, None, colour_clips, exp, "tiny", settings, nj=1).start()


def test_it_learns_from_sound_from_the_picture_and_from_both(learned):
    results = results_of(learned)
    assert max(results["wer"], results["wer_audio"], results["wer_video"]) < 20
    assert results["wer_noisy_audio_visual"] < results["wer_noisy_audio"]
    assert results["hallucination_rate"] == 0 and results["clusters_per_character"] > 0
    assert (learned / "report.html").read_text().count("<img") == 4


def test_the_command_looks_and_listens(learned, tmp_path, capsys):
    frames, sound = say(["gold", "red", "tan"])
    silent = write_video(tmp_path / "silent.mp4", frames)
    closed = write_video(tmp_path / "closed.mkv", rest(len(frames))[0], sound=sound)
    out = cli(capsys, "lipread", silent, closed, "--model", learned / "model")[1]
    deaf = cli(capsys, "lipread", closed, "--model", learned / "model", "--no-sound")[1]
    assert out.splitlines()[0] == "silent\tgold red tan"
    assert deaf.splitlines() != out.splitlines()[1:]


def test_babble_has_the_stated_level(learned):
    scenes = Scenes(learned, read_clips(learned / "data"), sees=False, hears=True)
    sound = scenes.get(0).sound
    babble = scenes.noisy(sound, 6, np.random.default_rng(0)) - sound
    assert 10 * np.log10(sound @ sound / (babble @ babble)) == pytest.approx(6, abs=0.01)


def test_a_bundle_with_another_codebook_is_refused(learned, tmp_path):
    changed = shutil.copytree(learned / "model", tmp_path / "model")
    (changed / "coder/encoder.json").write_text(
        json.dumps({"kind": "avhubert", "model": "", "layer": 1})
    )
    with pytest.raises(transmodal.InputError, match="trained on other clusters"):
        transmodal.load(changed)


def test_existing_km_files_need_no_videos(learned, tmp_path, capsys):
    corpus = ClusterCorpus(learned / "clusters", read_clips(learned / "data"))
    for split in ("train", "valid", "test"):
        items = corpus.select(split)
        lines = {
            "tsv": ["/", *(f"{item}\t{item}.mp4\t{item}.wav\t26\t16640" for item in items)],
            "wrd": [corpus.clips[item].text for item in items],
            "km": [" ".join(map(str, corpus.frames(item, "audio"))) for item in items],
        }
        for suffix, rows in lines.items():
            (tmp_path / f"{split}.{suffix}").write_text("\n".join(rows) + "\n")
    exp = Run("lrs3/clusters", 1, None, tmp_path, tmp_path / "exp", "tiny", TRANSLATING).start()
    assert results_of(exp)["wer"] < 20
    out = cli(capsys, "lipread", tmp_path / "train.km", "--model", exp / "model")[1]
    assert out.splitlines()[0] == f"train-1\t{corpus.clips[corpus.select('train')[0]].text}"
    (tmp_path / "other.km").write_text("1 2 999\n")
    assert (
        "knows only"
        in cli(capsys, "lipread", tmp_path / "other.km", "--model", exp / "model")[2][0]
    )


@pytest.mark.parametrize(("kind", "model"), [("dct", ""), ("speech", "mfcc"), ("avhubert", None)])
def test_k_means_on_each_encoder_tells_words_apart(learned, tmp_path, kind, model):
    spoken = [say([word]) for word in ("red", "blue", "tan")]
    scenes = [Scene(np.array(frames), sound) for frames, sound in spoken]
    settings = EncoderSettings(kind, str(learned / "avhubert") if model is None else model, 1)
    train_coder(settings, scenes, 12, 1000, tmp_path / "coder", 0)
    found = [tuple(Coder(tmp_path / "coder").clusters(scene)) for scene in scenes]
    assert len(set(found)) == 3 and {len(each) for each in found} == {len(scenes[0].mouths)}


def test_ctc_stops_a_decoder_that_loops():
    network = ClusterTranslator(LstmShape(32, 1, 0), 6, 6)
    clusters, lengths = torch.arange(6)[None], torch.tensor([6])
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(80):  # CTC learns the right sentence, and the decoder a looping one.
        optimiser.zero_grad()
        right = network.losses(clusters, lengths, torch.tensor([[2, 3, 4]]))["ctc"]
        looping = network.losses(clusters, lengths, torch.tensor([[2, 3] * 5 + [4]]))["attention"]
        (right + looping).backward()
        optimiser.step()
    evidence = network.eval().evidence([np.arange(6)])
    before, after = (joint_search([evidence], SearchSettings(5, w))[0].tokens for w in (0, 0.5))
    assert len(before) > 6 and after == [2, 3, 4]


def test_padding_does_not_change_a_sequences_states():
    network = ClusterTranslator(LstmShape(16), 9, 6).eval()
    alone, batched = (network.evidence([np.array([3, 1]), *more]) for more in ([], [np.arange(9)]))
    assert torch.allclose(alone.states[0], batched.states[0], atol=1e-5)


def test_hallucinations_are_repeats_that_the_reference_lacks():
    counted = HallucinationRate("en").count
    assert repeated_characters("so we know we know we know it") == len(" we know we know ")
    assert counted("we are here", "we are we are we are here")[0]
    assert counted("soon", "soooooooooooon")[0]
    assert not counted("thank you thank you", "thank you thank you")[0]
    assert not counted("it is here", "it it is there")[0]


def test_unused_and_edge_clusters():
    sequences = [np.array(each) for each in ([0, 2, 4], [0, 3, 2, 4], [0, 3, 4], [2, 3])]
    assert Usage.of(sequences, 6) == Usage(unused=[1, 5], starting=[0], ending=[4])
