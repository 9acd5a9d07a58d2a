"""The multimodal chain: its partitions, components, loops, recipe and commands."""

import json
import math

import numpy as np
import pytest
import torch
from PIL import Image
from sacrebleu import BLEU

import transmodal
from tests.helpers import cli, results_of, speak
from transmodal.chain.network import ChainNetwork
from transmodal.chain.partitions import Media, Shares, divide, store_partitions
from transmodal.chain.settings import COMPONENTS, ChainShape, Loop
from transmodal.chain.sound import mel_frames, waveform
from transmodal.files import digest
from transmodal.local.captioned_shapes import CaptionedShapes
from transmodal.local.captions import CaptionedPhotos
from transmodal.media import write_wav
from transmodal.running import Run
from transmodal.scoring.bootstrap import score
from transmodal.scoring.metrics import UnigramBleu
from transmodal.shapes import COLOURS
from transmodal.tokens import Tokens

MEDIA = Media("en", ["espeak:en-us"], 0.1, 1, 16)
WORDS = ["red", "green", "blue", "white"]


class Tones:
    """A voice that, unlike espeak, says a text the same whatever it said before."""

    def speak(self, text, pace):
        return np.concatenate(
            [np.sin(np.arange(int(300 / pace)) * ord(each) / 60) for each in text]
        ).astype(np.float32)


def test_unpaired_partitions_hold_no_trace_of_their_pairing(tmp_path):
    corpus = list(CaptionedShapes(None, CaptionedShapes.Options(35)).captioned())
    items = divide(corpus, Shares(2, 7, 10, 10, 0, 3, 3), MEDIA)
    counts = {name: len(own) for name, own in items.items()}
    assert [counts[each] for each in ("paired", "unpaired_text", "speech_only", "image_only")] == [
        2,
        7,
        10,
        10,
    ]
    pictures, captions = zip(*items["unpaired_text"], strict=True)
    otherwise = list(zip(pictures[::-1], captions[3:] + captions[:3], strict=True))
    repaired = items | {name: otherwise for name in items if name.startswith("unpaired")}
    for name, own in (("a", items), ("b", repaired)):
        store_partitions(tmp_path / name, own | {"all_paired": []}, MEDIA, 20, [Tones()], 1)
    assert digest(tmp_path / "a") == digest(tmp_path / "b")
    texts = sorted(
        captions,
        key=lambda each: (
            (tmp_path / "a/unpaired_text/00000.safetensors").read_bytes().find(each.encode())
        ),
    )
    assert all(
        each.encode() not in (tmp_path / "a/unpaired_speech/00000.safetensors").read_bytes()
        for each in texts
    )


@pytest.mark.parametrize(
    ("data", "path"),
    [
        ("image_only", ["asr"]),
        ("speech_only", ["asr"]),
        ("text_only", ["tts", "captioner"]),
        ("test", ["asr"]),
    ],
)
def test_a_loop_that_cannot_close_is_refused(data, path):
    with pytest.raises(ValueError, match=r"loop|data must"):
        Loop(data, path)


@pytest.fixture(scope="module")
def examples():
    return [
        {
            "text": each,
            "speech": mel_frames(speak(each), 20),
            "image": torch.tensor(COLOURS[each], dtype=torch.uint8).expand(16, 16, 3),
        }
        for each in WORDS
    ]


@pytest.fixture(scope="module")
def network(examples):
    torch.manual_seed(0)
    network = ChainNetwork(
        ChainShape(20, 32, 1, 64, 1, 4, 16, "", [8], 0), Tokens.of_characters(WORDS), Tokens(WORDS)
    )
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for update in range(250):
        optimizer.param_groups[0]["lr"] = 0.01 * min(1, 2 - update / 125)
        optimizer.zero_grad()
        sum(
            network.losses(
                [Loop("paired", [each]) for each in COMPONENTS], [examples] * 4, []
            ).values()
        ).backward()
        optimizer.step()
    return network.eval()


@torch.no_grad()
def test_each_component_learns_and_answers_its_input(network, examples):
    speech, images = ([each[name] for each in examples] for name in ("speech", "image"))
    assert network["asr"].give(speech, 3)[0] == network["captioner"].give(images)[0] == WORDS
    assert all(
        map(torch.equal, network["retriever"].give(WORDS, images[::-1])[0], images, strict=True)
    )
    said, confidences = network["tts"].give(WORDS)
    assert network["asr"].give(said)[0] == WORDS and min(confidences) > -math.inf


@torch.no_grad()
def test_speaking_in_a_batch_equals_espnets_own_inference(network, monkeypatch):
    tts = network["tts"]
    monkeypatch.setattr(tts.tacotron.dec.prenet, "dropout_rate", 0.0)
    alone = tts.tacotron.inference(torch.tensor(tts.tokens.ids("green")))["feat_gen"].clamp(-2, 2)
    torch.testing.assert_close(tts.give(["green"])[0][0], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("data", "modality", "path"),
    [
        ("image_only", "image", ["captioner", "tts", "asr"]),
        ("speech_only", "speech", ["asr", "retriever", "captioner"]),
        ("unpaired_speech", "speech", ["asr", "tts"]),
    ],
)
def test_only_a_loops_last_component_learns(network, examples, data, modality, path):
    network.zero_grad()
    drawn = [{modality: each[modality]} for each in examples]
    sum(
        network.losses([Loop(data, path)], [drawn], [each["image"] for each in examples]).values()
    ).backward()
    moved = [
        name
        for name in COMPONENTS
        if any(each.grad is not None and each.grad.any() for each in network[name].parameters())
    ]
    assert moved == path[-1:]


def test_only_the_most_confident_labels_are_kept(network, examples, monkeypatch):
    taught = []
    monkeypatch.setattr(network["asr"], "give", lambda _: (WORDS, [-2, -math.inf, -0.1, -1]))
    monkeypatch.setattr(
        network["tts"], "errors", lambda texts, _: taught.append(texts) or torch.ones(len(texts))
    )
    for keep in (0.5, 1):
        network.losses(
            [Loop("speech_only", ["asr", "tts"], keep=keep)],
            [[{"speech": each["speech"]} for each in examples]],
            [],
        )
    assert taught == [["blue", "white"], ["blue", "white", "red"]]


def test_frames_ignore_loudness_and_silence_and_survive_griffin_lim():
    samples = speak("green white red")
    frames = mel_frames(samples, 40)
    assert torch.allclose(
        mel_frames(np.pad(samples / 9, (3200, 9000)), 40)[-20:], frames[-20:], atol=0.01
    )
    again = mel_frames(waveform(frames), 40)
    assert (
        abs(len(again) - len(frames)) <= 2
        and np.corrcoef(again[:30].flatten(), frames[:30].flatten())[0, 1] > 0.85
    )


def test_bleu_1_equals_sacrebleus():
    written, references = (
        ["a red ball", "the box is blue"],
        [("a red circle sits", "the red ball there"), ("a blue box", "the blue square")],
    )
    expected = (
        BLEU(max_ngram_order=1).corpus_score(written, list(zip(*references, strict=True))).score
    )
    assert score(UnigramBleu("en"), references, written).score == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("results_20130124.token", "1.jpg#0\tA dog, running .\n1.jpg#1\t2 dogs\n"),
        (
            "Flickr8k.token.txt",
            "1.jpg#0\tA dog, running .\r\n9.jpg.1#0\tLost\r\n1.JPG#1\t2 dogs\r\n",
        ),
        (
            "results.csv",
            "image_name| comment_number| comment\n1.jpg| 0| A dog, running .\n1.jpg| 1| 2 dogs\n",
        ),
        ("captions.txt", 'image,caption\n1.jpg,"A dog, running ."\n\n1.jpg,2 dogs\n'),
        ("captions.csv", "Mine\nCaption;Image;By\nA dog, running .;1.jpg;me\n2 dogs;1.jpg;\n"),
        (
            "captions_val.json",
            json.dumps(
                {
                    "images": [{"id": 5, "file_name": "1.jpg"}],
                    "annotations": [
                        {"image_id": 5, "caption": each}
                        for each in ("A dog,  running . ", "2 dogs")
                    ],
                }
            ),
        ),
    ],
)
def test_caption_formats(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(transmodal.InputError, match="not in the folder"):
        list(CaptionedPhotos(tmp_path, None).captioned())
    Image.new("L", (9, 5)).save(tmp_path / "1.jpg")
    (found,) = CaptionedPhotos(tmp_path, None).captioned()
    assert found.captions == ["A dog, running .", "2 dogs"] and found.picture(4).shape == (4, 4, 3)


def test_the_recipe_and_the_commands(tmp_path, capsys):
    exp = Run("shapes/chain", exp=tmp_path / "exp", config="tiny").start()
    assert {"wer_chain", "wer_unpaired", "bleu1_paired", "median_rank_chain_high"} < set(
        results_of(exp)
    )
    write_wav(tmp_path / "a.wav", [speak("a red ball")])
    for name in ("b", "c"):
        Image.new("RGB", (50, 40)).save(tmp_path / f"{name}.png")

    def run(*words):
        return cli(capsys, "chain", *words, "--model", exp / "model")

    status, printed, errors = run("transcribe", tmp_path / "b.png", tmp_path / "a.wav")
    assert status == 1 and printed.startswith("a\t") and "b.png" in errors[0]
    assert run("caption", tmp_path / "b.png")[1].startswith("b\t")
    assert (
        len(
            run("retrieve", "A red ball.", tmp_path / "b.png", tmp_path / "c.png", "--top", 1)[
                1
            ].splitlines()
        )
        == 1
    )
    assert "knows no word" in run("retrieve", "zebra", tmp_path / "b.png")[2][0]
    assert "--overwrite" in run("say", "a ball", "-o", tmp_path / "a.wav")[2][0]
    assert (
        run("say", "a ball", "-o", tmp_path / "d.wav")[0] == 0
        and (tmp_path / "d.wav").stat().st_size > 1000
    )
