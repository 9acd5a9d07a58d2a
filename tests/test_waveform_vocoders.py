import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.parametrizations import weight_norm

from transmodal.nn import fast_convolutions
from transmodal.pauses import FRAME
from transmodal.speech.adversaries import Adversaries, mel_loss
from transmodal.speech.hifigan import HifiGanVocoder
from transmodal.speech.istft import IstftVocoder
from transmodal.speech.settings import HifiGanShape, IstftShape
from transmodal.units.sequences import UnitKind

TONES, DURATIONS, LEVELS = [400, 1200, 2600], [4, 6, 10], [0.05, 0.4]
KINDS = {
    "istft": (IstftVocoder, IstftShape(32, 1, 1), 0.01, 250),
    "hifigan": (
        HifiGanVocoder,
        HifiGanShape(16, 64, [20, 16], [40, 32], [3], [1], duration_width=32),
        0.004,
        500,
    ),
}


def tones(units, level):
    hertz = np.repeat(np.take(TONES, units), np.take(DURATIONS, units) * FRAME)
    samples = np.sin(2 * np.pi * hertz * np.arange(len(hertz)) / 16000)
    return level * (torch.tensor(samples).float() + 0.03 * torch.randn(len(hertz)))


@pytest.fixture(scope="module", params=KINDS)
def vocoder(request):
    torch.manual_seed(0)
    kind, shape, rate, steps = KINDS[request.param]
    model = kind(shape, UnitKind("test", 3, True), 2)
    optimizer = torch.optim.Adam(model.parameters(), rate, (0.8, 0.99))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, steps)
    for _ in range(steps):
        units = torch.stack([torch.randperm(3), torch.randperm(3)])
        real = torch.stack([tones(*each) for each in zip(units.tolist(), LEVELS, strict=True)])
        made = model(units, torch.tensor(DURATIONS)[units], torch.eye(2), real)
        optimizer.zero_grad()
        (mel_loss(made.fake, made.real) + made.duration_loss).backward()
        optimizer.step()
        schedule.step()
    return model.for_inference()


@pytest.mark.parametrize("units", [[0, 1, 2], [2, 0, 1]])
def test_learns_the_sound_and_length_of_each_unit(vocoder, units):
    (samples,) = vocoder.speak([np.array(units)], torch.eye(2)[1])
    assert len(samples) / FRAME == pytest.approx(sum(DURATIONS), abs=2)
    parts = np.split(samples, np.cumsum(np.take(DURATIONS, units[:-1]) * FRAME))
    peaks = [np.abs(np.fft.rfft(part - part.mean(), 16000)).argmax() for part in parts]
    assert peaks == pytest.approx(np.take(TONES, units), abs=150)


def test_the_speaker_vector_sets_the_level(vocoder):
    quiet, loud = (vocoder.speak([np.array([1, 0, 2])], voice)[0].std() for voice in torch.eye(2))
    assert loud > 3 * quiet


def test_speech_does_not_depend_on_the_batch(vocoder):
    sentences, voice = [np.array([1, 0]), np.array([0, 2] * 9)], torch.eye(2)[1]
    alone, together = (vocoder.speak(each, voice)[0] for each in (sentences[:1], sentences))
    assert np.allclose(alone, together, atol=1e-3)


@pytest.mark.parametrize("name", KINDS)
def test_uncollapsed_units_have_no_duration_predictor(name):
    kind, shape, *_ = KINDS[name]
    model = kind(shape, UnitKind("test", 3, False), 2)
    assert not any("duration" in key for key in model.state_dict())
    assert len(model.speak([np.array([0, 0, 1, 2, 2])], torch.ones(2))[0]) == 5 * FRAME


def test_a_crop_and_its_recording_cover_the_same_frames():
    model = HifiGanVocoder(HifiGanShape(4, 32, segment_frames=5), UnitKind("test", 30, False), 0)
    model.embedding.weight.data = torch.arange(30.0)[:, None].repeat(1, 4)
    model.generate = lambda frames: frames[:, :, 0].repeat_interleave(FRAME, dim=1)
    units = torch.arange(30).repeat(20, 1)
    durations = (units < torch.arange(10, 30)[:, None]).long()
    real = (units * durations).float().repeat_interleave(FRAME, dim=1)
    made = model(units, durations, torch.zeros(20, 0), real)
    assert torch.equal(made.fake, made.real) and len(made.real[:, 0].unique()) > 4


def test_each_side_learns_from_its_own_losses_alone():
    adversaries, fake = Adversaries(32), torch.randn(2, 3000, requires_grad=True)
    losses, weights = adversaries(fake, torch.randn(2, 3000)), list(adversaries.parameters())
    for name, loss in losses.items():
        of_fake, *of_weights = torch.autograd.grad(
            loss, [fake, *weights], retain_graph=True, allow_unused=True
        )
        assert (of_fake is None) == (name == "discriminator")
        assert {each is None for each in of_weights} == {name != "discriminator"}


def test_the_discriminators_learn_to_tell_real_from_generated():
    adversaries = Adversaries(32)
    optimizer, seen = torch.optim.Adam(adversaries.parameters(), 0.004), []
    for _ in range(40):
        loss = adversaries(0.05 * torch.randn(2, 1280), tones([0], 0.6).repeat(2, 1))
        optimizer.zero_grad()
        loss["discriminator"].backward()
        optimizer.step()
        seen.append(loss["discriminator"].item())
    assert seen[-1] < 2  # Eight that cannot tell score 4 at best.


def test_at_full_width_the_discriminators_have_speechbrains_layers():
    pytest.importorskip("torchaudio", exc_type=OSError)
    from speechbrain.lobes.models.HifiGAN import DiscriminatorP, DiscriminatorS

    def layers(module):
        return [
            (each.in_channels, each.out_channels, each.kernel_size[0], each.stride[0], each.groups)
            for each in module.modules()
            if isinstance(each, nn.Conv1d | nn.Conv2d)
        ]

    with torch.device("meta"):
        ours = Adversaries(1024)
        assert layers(ours.scales[1]) == layers(DiscriminatorS())
        assert layers(ours.periods[0]) == layers(DiscriminatorP(2))


@given(st.sampled_from([3, 7, 11]), st.integers(1, 5), st.integers(1, 200))
def test_fast_convolutions_give_pytorchs_result(taps, dilation, length):
    layer = nn.Conv1d(64, 64, taps, dilation=dilation, padding=taps // 2 * dilation)
    plain = nn.Sequential(weight_norm(layer))
    fast_convolutions.replace_weight_normed(fast := copy.deepcopy(plain))
    x = torch.randn(1, 64, length)
    assert not isinstance(fast[0], nn.Conv1d) and torch.allclose(fast(x), plain(x), atol=1e-4)
