"""Checkpoints in the published layouts, built from parts of PyTorch, ESPnet and fairseq."""

import os
from argparse import Namespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import transmodal
from tests.helpers import cli
from tests.videos import say, write_video
from transmodal.lips.clusters.avhubert import filterbanks
from transmodal.lips.clusters.encoders import AvHubertEncoder
from transmodal.lips.clusters.scenes import Scene

WIDTH, TOKENS = 64, 6


def shaken(module):
    for name, value in module.state_dict().items():
        if value.ndim == 1:
            value.uniform_(0.5, 1.5) if "running_var" in name else value.add_(
                torch.randn_like(value) / 10
            )
    return module.eval()


class Front(nn.Module):
    """With a true 3D convolution, and one residual block."""

    def __init__(self, activation):
        super().__init__()
        self.frontend3D = nn.Sequential(
            nn.Conv3d(1, 4, (5, 7, 7), (1, 2, 2), (2, 3, 3), bias=False),
            nn.BatchNorm3d(4),
            activation(),
            nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
        )
        block = nn.ModuleDict()
        for n in "12":
            block[f"conv{n}"] = nn.Conv2d(4, 4, 3, padding=1, bias=False)
            block[f"bn{n}"], block[f"relu{n}"] = nn.BatchNorm2d(4), activation()
        self.trunk = nn.ModuleDict({"layer1": nn.ModuleList([block])})

    def forward(self, mouths):
        x = (mouths[None, None, :, 4:92, 4:92] / 255 - 0.421) / 0.165
        x, b = self.frontend3D(x)[0].transpose(0, 1), self.trunk["layer1"][0]
        return b.relu2(x + b.bn2(b.conv2(b.relu1(b.bn1(b.conv1(x)))))).mean(dim=(2, 3))[None]


@pytest.fixture
def mouths():
    return torch.tensor(np.array(say(["red", "blue"])[0]))


def published_reader():
    from espnet2.asr.decoder.transformer_decoder import TransformerDecoder
    from espnet2.asr.encoder.conformer_encoder import ConformerEncoder

    encoder = ConformerEncoder(
        WIDTH, WIDTH, 2, 48, 2, input_layer=None, macaron_style=True, rel_pos_type="latest"
    )
    for layer in encoder.encoders:
        layer.feed_forward.activation = layer.feed_forward_macaron.activation = nn.ReLU()
    parts = {
        "frontend": Front(nn.SiLU),
        "proj_encoder": nn.Linear(4, WIDTH),
        "encoder": encoder,
        "decoder": TransformerDecoder(TOKENS, WIDTH, 2, 48, 2),
        "ctc": nn.ModuleDict({"ctc_lo": nn.Linear(WIDTH, TOKENS)}),
    }
    model = shaken(nn.ModuleDict(parts))
    return model, {
        name.replace("wise_conv1", "wise_cov1").replace("wise_conv2", "wise_cov2"): each
        for name, each in model.state_dict().items()
    }


@pytest.mark.parametrize("layout", ["auto_avsr", "cnvsrc"])
@torch.no_grad()
def test_a_lip_reader_computes_the_same_after_import(tmp_path, capsys, mouths, layout):
    from espnet2.lm.transformer_lm import TransformerLM

    (model, stored), units = published_reader(), "<unk> 1\n▁A 2\nB 3\nC 4\n"
    if layout == "cnvsrc":
        moved = (
            name.replace("frontend.", "encoder.frontend.").replace(
                "proj_encoder", "encoder.embed.0"
            )
            for name in stored
        )
        named = {f"model.{name}": each for name, each in zip(moved, stored.values(), strict=True)}
        stored = {"state_dict": named | {"model.r_decoder.after_norm.bias": torch.zeros(1)}}
        units = "<blank> 0\n<unk> 1\n你 2\n好 3\n吗 4\n"
    language_model = shaken(TransformerLM(TOKENS, None, 8, WIDTH, 1, 32, 2))
    torch.save(stored, tmp_path / "reader.pth")
    torch.save(language_model.state_dict(), tmp_path / "lm.pth")
    (tmp_path / "units.txt").write_text(units)
    given = ["--lip-reader", tmp_path / "reader.pth", "--units", tmp_path / "units.txt"]
    assert (
        cli(
            capsys, "import", *given, "--language-model", tmp_path / "lm.pth", "-o", tmp_path / "m"
        )[0]
        == 0
    )
    ours, length = transmodal.load(tmp_path / "m"), torch.tensor([len(mouths)])
    assert ours.language == ("zh" if layout == "cnvsrc" else "en")
    states = model.encoder(model.proj_encoder(model.frontend(mouths)), length)[0]
    assert torch.allclose(ours.network.encode(mouths), states[0], atol=1e-4)
    previous, branch = torch.tensor([[5, 2, 4]]), ours.network.characters
    logits = model.decoder(states, length, previous, torch.tensor([3]))[0]
    assert torch.allclose(branch.decoder(previous, states, states[:, :, 0] < 99), logits, atol=1e-4)
    assert torch.allclose(branch.ctc(states), model.ctc.ctc_lo(states), atol=1e-4)
    assert torch.allclose(
        ours.language_model(previous), language_model(previous, None)[0], atol=1e-4
    )
    assert isinstance(ours.lipread(write_video(tmp_path / "a.mp4", mouths.numpy())), str)


@pytest.mark.parametrize(("norm_first", "fine_tuned"), [(True, False), (False, True)])
@torch.no_grad()
def test_avhubert_computes_the_same_after_import(tmp_path, capsys, mouths, norm_first, fine_tuned):
    from fairseq.models.wav2vec.wav2vec2 import TransformerEncoder, Wav2Vec2Config

    options = {
        "encoder_layers": 2,
        "encoder_embed_dim": WIDTH,
        "encoder_ffn_embed_dim": 48,
        "encoder_attention_heads": 4,
        "layer_norm_first": norm_first,
    }
    video = {"resnet": Front(lambda: nn.PReLU(4)), "proj": nn.Linear(4, WIDTH)}
    parts = {
        "feature_extractor_audio": nn.ModuleDict({"proj": nn.Linear(104, WIDTH)}),
        "feature_extractor_video": nn.ModuleDict(video),
        "layer_norm": nn.LayerNorm(2 * WIDTH),
        "post_extract_proj": nn.Linear(2 * WIDTH, WIDTH),
        "encoder": TransformerEncoder(Wav2Vec2Config(**options)),
        "final_proj": nn.Linear(WIDTH, 8),
    }
    model, labels = shaken(nn.ModuleDict(parts)), torch.randn(30, 8)
    weights = model.state_dict() | {"label_embs_concat": labels, "mask_emb": torch.zeros(104)}
    stored = {"model": weights, "cfg": {"model": options, "task": {"normalize": True}}}
    if fine_tuned:
        kept = {f"encoder.w2v_model.{n}": w for n, w in weights.items() if "final_proj" not in n}
        stored = {"model": kept, "cfg": {"model": Namespace(w2v_args=stored["cfg"])}}
    torch.save(stored, tmp_path / "av.pt")
    assert cli(capsys, "import", "--avhubert", tmp_path / "av.pt", "-o", tmp_path / "m")[0] == 0
    scene = Scene(
        mouths.numpy(), say(["red", "blue"])[1] + np.random.default_rng(0).random(12800, "f4")
    )
    heard = model.feature_extractor_audio.proj(filterbanks(scene.sound)[None])
    both = torch.cat([heard, video["proj"](video["resnet"](mouths))], dim=2)
    x = model.post_extract_proj(model.layer_norm(both))
    expected = model.encoder(x.clone(), layer=0)[0][0]
    assert torch.allclose(
        AvHubertEncoder(str(tmp_path / "m"), 1).encode(scene), expected, atol=1e-4
    )
    if fine_tuned:
        with pytest.raises(transmodal.InputError, match="does not predict clusters"):
            AvHubertEncoder(str(tmp_path / "m"))
    else:
        ours, final = transmodal.load(tmp_path / "m"), model.final_proj(model.encoder(x)[0][0])
        cosines = functional.cosine_similarity(final[:, None], labels, dim=2)
        assert torch.allclose(ours.encode(scene) @ ours.centroids.T, cosines, atol=1e-4)


def test_filterbanks_put_a_tone_in_its_band():
    for hertz in (500, 3000):
        tone = np.sin(2 * np.pi * hertz * np.arange(3200) / 16000).astype(np.float32)
        band = 27 * np.log10(1 + hertz / 700) / np.log10(1 + 8000 / 700) - 1
        assert abs(filterbanks(tone)[2].view(4, 26).argmax(dim=1) - band).max() < 1


class RunsCode:
    def __reduce__(self):
        return os.getcwd, ()


def test_what_cannot_be_imported_is_told_in_one_line(tmp_path, capsys):
    torch.save(published_reader()[1], tmp_path / "reader.pth")
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.pth")
    torch.save({"state_dict": RunsCode()}, tmp_path / "code.pth")
    (tmp_path / "units.txt").write_text("<unk> 1\na 2\n")
    units = ["--units", tmp_path / "units.txt"]
    for words, cause in (
        (["--lip-reader", tmp_path / "reader.pth", *units], "makes 4 tokens, but"),
        (["--lip-reader", tmp_path / "other.pth", *units], "not a lip reader"),
        (["--lip-reader", tmp_path / "code.pth", *units], "so it is refused"),
        (["--lip-reader", tmp_path / "reader.pth"], "--lip-reader needs --units"),
        (["--avhubert", tmp_path / "reader.pth"], "not an AV-HuBERT checkpoint"),
        (["--avhubert", tmp_path / "reader.pth", *units], "--units does not go with"),
    ):
        status, _, errors = cli(capsys, "import", *words, "-o", tmp_path / "m")
        assert status == 1 and cause in errors[0] and not (tmp_path / "m").exists()
