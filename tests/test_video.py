"""The video networks, their recipe and `transmodal video`."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from diffusers import UNet2DConditionModel
from PIL import Image
from transformers import CLIPConfig, CLIPModel

import transmodal
from tests.helpers import cli, results_of
from tests.test_video_graphs import write_action_genome
from transmodal.local.graph_clips import GraphClips
from transmodal.local.moving_shapes import RELATIONS
from transmodal.nn.muon import Muon
from transmodal.pictures import stream_frames, write_mp4
from transmodal.running import Run
from transmodal.video import detector
from transmodal.video.autoencoder import Autoencoder, new_vae
from transmodal.video.denoiser import Denoiser, new_unet
from transmodal.video.encoder import GraphEncoder
from transmodal.video.graphs import read_graph
from transmodal.video.planner import Planner, bridged
from transmodal.video.settings import (
    AutoencoderShape,
    ClipShape,
    EncoderShape,
    PlannerShape,
    SgClipShape,
    UnetShape,
)
from transmodal.video.sgclip import SgClip, contrastive_loss
from transmodal.video.vocabulary import Vocabulary
from transmodal.video.windows import Window, Windows

VOCABULARY = Vocabulary(["blue", "circle", "red", "square"], list(RELATIONS))
SMALL = EncoderShape("triplet", 16, 32, 1)
SIDES = list(detector.DIRECTIONS)


def related(relation):
    return {"triplets": [["red circle", relation, "blue square"]]}


def windows(*graphs, frames=2):
    return Windows.of([Window.of(read_graph(each), VOCABULARY, 0, frames) for each in graphs])


def train(network, updates, batch, rate=0.01):
    optimizer = Muon(network.parameters(), rate, 0)
    for update in range(updates):
        for group in optimizer.param_groups:
            group["lr"] = rate * min(1, 2 - 2 * update / updates)
        optimizer.zero_grad()
        losses = network.losses(**batch)
        sum(losses.values()).backward()
        optimizer.step()
    network.eval().requires_grad_(False)
    return {name: each.item() for name, each in losses.items()}


def sides():
    """A window for each side, with boxes, and latents that are bright where the subject is."""
    batch, offsets = (
        windows(*map(related, SIDES)),
        torch.tensor([*detector.DIRECTIONS.values()]) / 4,
    )
    centres = 0.5 + torch.stack([offsets, -offsets], dim=1)[:, None].expand(-1, 2, -1, -1)
    latents = torch.zeros(4, 2, 2, 4, 4)
    for each, (x, y) in zip(latents, detector.DIRECTIONS.values(), strict=True):
        each[:, :, 1 + y : 3 + y, 1 + x : 3 + x] = 2
    return batch._replace(boxes=torch.cat([centres - 0.125, centres + 0.125], dim=3)), latents


@pytest.mark.parametrize("convolution", ["triplet", "rgcn"])
def test_the_encoder_keeps_every_triplet_and_ignores_order_and_padding(convolution):
    encoder = GraphEncoder(EncoderShape(convolution, 16, 32, 2), VOCABULARY)
    names = {str(each): "red" for each in range(8)}
    large = {"objects": names, "triplets": [[a, "above", b] for a in names for b in names]}
    reordered = related("above") | {"objects": ["blue square", "red circle"]}
    reversed_ = {"triplets": [["blue square", "above", "red circle"]]}
    together = encoder(windows(related("above"), reordered, reversed_, related("below"), large))
    assert together.tokens[:, 0].any(dim=2).sum(dim=1).tolist() == [3, 3, 3, 3, 72]
    distances = (together.whole[:, 0] - encoder(windows(related("above"))).whole[0, 0]).norm(dim=1)
    assert (distances > 1e-3).tolist() == [False, False, True, True, True]


def test_identical_graphs_are_positives():
    logits = 20 * torch.eye(3)[[1, 0, 2]] + 20 * torch.eye(3)
    assert contrastive_loss(logits, torch.tensor([1, 1, 2])) == pytest.approx(
        2 / 3 * np.log(2), abs=1e-3
    )
    logits = 20 * torch.eye(3)[[1, 0, 2]]
    assert contrastive_loss(logits, torch.tensor([1, 1, 2])) < contrastive_loss(
        logits, torch.arange(3)
    )


def test_sgclip_learns_to_match_and_to_fill_in():
    (batch, latents), network = sides(), SgClip(SgClipShape(16, 2), SMALL, VOCABULARY, 2)
    losses = train(
        network, 120, batch._asdict() | {"features": latents, "identities": torch.arange(4)}
    )
    similarities = network.graph_vectors(batch) @ network.clip_vectors(latents).T
    assert similarities.argmax(dim=1).tolist() == [0, 1, 2, 3] and losses["masked"] < 0.2


def test_the_autoencoder_learns():
    frames = torch.zeros(4, 8, 8, 3, dtype=torch.uint8)
    for index in range(4):
        frames[index, 2 * index : 2 * index + 2, :, index % 3] = 255
    network = Autoencoder(new_vae(AutoencoderShape([8, 8], 2)))
    train(network, 120, {"frames": frames})
    network.calibrate(frames.numpy())
    latents = network.encode(frames.numpy())
    assert latents.std() == pytest.approx(1, abs=0.01)
    assert np.abs(network.decode(latents) - frames.float().numpy()).mean() < 8


def test_the_planner_learns_each_side_finds_objects_and_keeps_given_boxes():
    (batch, latents), network = sides(), Planner(PlannerShape(32, 1), VOCABULARY, 2, 2)
    many = {name: torch.cat([each] * 8) for name, each in batch._asdict().items()}
    train(
        network,
        250,
        many | {"is_given": torch.zeros(32, 2, 2, dtype=torch.bool), "latents": latents[:, 0]},
    )
    unplaced = batch._replace(boxes=batch.boxes * torch.nan)
    planned = network.plan(unplaced, torch.randn_like(batch.boxes))
    assert (planned - batch.boxes).abs().max() < 0.08
    assert (network.locator(batch.words, latents[:, 0]) - batch.boxes[:, 0]).abs().max() < 0.05
    noises = torch.cat([30 * torch.randn_like(planned), torch.randn_like(planned)])
    alone = torch.stack([network.plan(unplaced, each) for each in noises.chunk(2)])
    assert (network.plan(unplaced, noises) - alone).abs().flatten(2).amax(2).amin(0).max() < 1e-3
    unplaced.boxes[:, 1, 0] = given = torch.tensor([0.1, 0.2, 0.3, 0.4])
    assert torch.allclose(
        network.plan(unplaced, torch.randn_like(planned))[:, 1, 0], given, atol=1e-6
    )


def test_gaps_are_bridged_as_numpy_would():
    values = torch.tensor([np.nan, 1, np.nan, np.nan, 7, np.nan]).view(1, 6, 1, 1)
    assert bridged(values).flatten().tolist() == pytest.approx(np.interp(range(6), [1, 4], [1, 7]))


@pytest.mark.parametrize("layout_channels", [0, 4])
def test_the_unet_learns_to_obey_by_cross_attention_alone_and_with_a_layout(layout_channels):
    (batch, latents), shape = sides(), UnetShape("", [16, 16], 1, 1, layout_channels)
    network = Denoiser(new_unet(shape, 2, 16), shape, SMALL, VOCABULARY)
    many = {
        name: torch.cat([each] * 4)
        for name, each in (batch._asdict() | {"latents": latents}).items()
    }
    train(network, 150 if layout_channels else 300, many | {"known_count": torch.zeros(16)})
    noise = torch.randn_like(latents)
    made = network.sample(batch, noise, latents[:, :0], 4, 2)
    assert torch.cdist(made.flatten(1), latents.flatten(1)).argmin(dim=1).tolist() == [0, 1, 2, 3]
    larger = {"triplets": [["red", each, "blue"] for each in RELATIONS]}
    padded = windows(related(SIDES[0]), larger)._replace(boxes=batch.boxes[:2])
    assert torch.allclose(
        network.sample(padded, noise[:2], latents[:2, :0], 4, 2)[0], made[0], atol=1e-3
    )


def save_image_unet(folder):
    unet = UNet2DConditionModel(
        block_out_channels=(8, 16), layers_per_block=1, norm_num_groups=4, attention_head_dim=2,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"), cross_attention_dim=12,
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
    )  # fmt: skip
    unet.save_pretrained(folder / "unet")
    (folder / "model_index.json").write_text("{}")
    return unet


def test_an_inflated_unet_starts_as_the_image_model_on_each_frame(tmp_path):
    image, inputs, context = (
        save_image_unet(tmp_path),
        torch.randn(3, 11, 8, 8),
        torch.randn(3, 5, 12),
    )
    video = new_unet(UnetShape(str(tmp_path), layout_channels=2), 4, 16)
    found = video(inputs.transpose(0, 1)[None], 500, context).sample[0].transpose(0, 1)
    torch.testing.assert_close(
        found, image(inputs[:, :4], 500, context).sample, atol=1e-4, rtol=1e-4
    )


@pytest.fixture(scope="module")
def exp(tmp_path_factory):
    return Run("shapes/video", exp=tmp_path_factory.mktemp("shapes") / "exp", config="tiny").start()


def test_the_recipe_reports_every_measure_and_bundles_the_average(exp):
    assert results_of(exp)["real_relation_accuracy"] == 100 and "fvd" not in results_of(exp)
    assert {
        "relation_accuracy",
        "shuffled_relation_accuracy",
        "retrieval_top1",
        "long_seam_ratio",
    } < set(results_of(exp))
    assert (exp / "report.html").read_text().count("<video") == 14
    assert str(exp) not in (exp / "model" / "config.json").read_text()


def test_a_long_video_begins_as_a_short_one_and_depends_on_graph_and_seed(exp):
    system = transmodal.load(exp / "model")
    changing = related("above") | {"keyframes": [{"frame": 14} | related("below")]}
    long, plain = system.generate(changing), system.generate(related("above"), 22)
    assert long.shape == (22, 32, 32, 3) and np.array_equal(long[:14], plain[:14])
    assert not np.array_equal(long[14:], plain[14:])
    assert np.abs(system.generate(changing, 5) - long[:5].astype(int)).max() <= 1
    assert not np.array_equal(system.generate(changing, seed=1), long)


def test_the_command_continues_a_picture_without_fairseq(exp, tmp_path):
    (tmp_path / "g.json").write_text(json.dumps(related("above")))
    Image.new("RGB", (90, 50), (200, 30, 30)).save(tmp_path / "first.jpg")
    code = (
        "import sys; from transmodal.cli import main; sys.exit(main() or 'fairseq' in sys.modules)"
    )
    words = (
        f"video g.json --model {exp}/model --frames 21 --first-frame first.jpg --scale 2 -o out.mp4"
    )
    subprocess.run([sys.executable, "-c", code, *words.split()], cwd=tmp_path, check=True)
    frames = np.stack(list(stream_frames(tmp_path / "out.mp4", colour=True, rate=8)))
    assert frames.shape == (21, 64, 64, 3)
    assert frames[0].mean(axis=(0, 1)) == pytest.approx([200, 30, 30], abs=8)


def test_bad_input_gets_one_line_and_writes_nothing(exp, tmp_path, capsys):
    good, bad, out = tmp_path / "good.json", tmp_path / "bad.json", tmp_path / "out.mp4"
    good.write_text(json.dumps(related("above")))
    bad.write_text(json.dumps(related("abov")))
    (tmp_path / "old.mp4").write_text("kept")
    damaged = shutil.copytree(exp / "model", tmp_path / "damaged")
    (damaged / "denoiser.safetensors").write_text("")
    for words, cause in (
        ([bad], "bad.json: unknown relation 'abov'; nearest: above"),
        ([good, "--frames", 0], "--frames"),
        ([good, "--steps", 0], "steps"),
        ([good, "--first-frame", bad], "bad.json: not a readable picture"),
        ([good, "-o", tmp_path / "old.mp4"], "--overwrite"),
        ([good, "--model", damaged], "damaged"),
    ):
        status, _, errors = cli(capsys, "video", "--model", exp / "model", "-o", out, *words)
        assert status == 1 and len(errors) == 1 and cause in errors[0], errors
    assert not out.exists() and (tmp_path / "old.mp4").read_text() == "kept"


def test_own_clips_count_keyframes_at_their_own_rate(tmp_path):
    (tmp_path / "Val").mkdir()
    with (tmp_path / "Val" / "A.MP4").open("wb") as file:
        write_mp4(file, np.zeros((60, 20, 30, 3), np.uint8), 30)
    with pytest.raises(transmodal.InputError, match=r"has no A\.json"):
        GraphClips(tmp_path, None)
    (tmp_path / "Val" / "a.json").write_text(
        json.dumps({"keyframes": [{"frame": 30} | related("above")]})
    )
    (video,) = GraphClips(tmp_path, None).videos(ClipShape())
    assert (video.split, video.graph.scenes[1].frame, len(video.frames())) == ("valid", 8, 16)


def test_the_papers_parts_train_on_a_miniature_action_genome(tmp_path):
    save_image_unet(tmp_path / "sd")
    new_vae(AutoencoderShape([8, 8, 8, 8])).save_pretrained(tmp_path / "sd" / "vae")
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = CLIPConfig(
        text_config=sizes, vision_config=sizes | {"image_size": 32, "patch_size": 8}
    )
    CLIPModel(config).save_pretrained(tmp_path / "clip")
    (tmp_path / "clip" / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0.5] * 3, "image_std": [0.3] * 3})
    )
    graph = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 13]> mean (float[1,3,T,224,224] x) => (float[1,3] y)'
        "{y = ReduceMean<axes=[2,3,4], keepdims=0>(x)}"
    )
    onnx.save(graph, tmp_path / "i3d.onnx")
    overrides = [
        f"autoencoder.pretrained={tmp_path}/sd",
        f"sgclip.image_encoder={{kind: vit, model: {tmp_path}/clip}}",
        f"denoiser.model={{inflate: {tmp_path}/sd, freeze_encoder: true}}",
        f"evaluation.i3d={tmp_path}/i3d.onnx",
        "encoder.graph_convolution=rgcn",
    ]
    corpus = write_action_genome(tmp_path / "ag")
    exp = Run(
        "action_genome/video",
        corpus=corpus,
        exp=tmp_path / "exp",
        config="tiny",
        overrides=overrides,
    ).start()
    assert results_of(exp)["fvd"] > 0 and "relation_accuracy" not in results_of(exp)
    shutil.rmtree(tmp_path / "sd")
    assert (
        len(transmodal.load(exp / "model").generate({"triplets": [["chair", "beneath", "person"]]}))
        == 8
    )
