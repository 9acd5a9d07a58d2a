import numpy as np
import pytest
import torch

from transmodal.nn.muon import Muon
from transmodal.nn.spectra import track_pitch
from transmodal.pauses import FRAME
from transmodal.speakers.voiceprint import Voiceprint
from transmodal.speech.settings import SourceFilterShape
from transmodal.speech.source_filter import SourceFilterVocoder
from transmodal.units.sequences import UnitKind

FORMANTS, DURATIONS, PITCHES = [500, 1200, 2600], [4, 8, 12], [110, 210]


def vowels(units, pitch):
    """Each unit is one formant, held for a time of its own."""
    harmonics = np.arange(1, 8000 // pitch)[:, None] * pitch
    formant = np.repeat(
        [FORMANTS[unit] for unit in units], [DURATIONS[unit] * FRAME for unit in units]
    )
    waves = np.sin(2 * np.pi * harmonics * np.arange(len(formant)) / 16000)
    return (0.2 * (waves / (1 + ((harmonics - formant) / 200) ** 2)).sum(axis=0)).astype(np.float32)


@pytest.fixture(scope="module")
def voices():
    return [Voiceprint().embed(vowels([0, 1, 2], pitch)) for pitch in PITCHES]


@pytest.fixture(scope="module")
def vocoder(voices):
    torch.manual_seed(0)
    model = SourceFilterVocoder(SourceFilterShape(32, 1, 1), UnitKind("test", 3, True), 80)
    optimizer = Muon(model.parameters(), 0.02, 0.0)
    for step in range(200):
        for group in optimizer.param_groups:
            group["lr"] = 0.02 * (1 - step / 200)
        units = torch.stack([torch.randperm(3), torch.randperm(3)])
        waveforms = torch.tensor(
            np.array([vowels(*each) for each in zip(units.tolist(), PITCHES, strict=True)])
        )
        optimizer.zero_grad()
        sum(
            model(units, torch.tensor(DURATIONS)[units], torch.stack(voices), waveforms).values()
        ).backward()
        optimizer.step()
    return model.eval()


@pytest.mark.parametrize("units", [[0, 1, 2], [2, 0, 1]])
def test_learns_the_sound_and_length_of_each_unit(vocoder, voices, units):
    (samples,) = vocoder.speak([np.array(units)], voices[0])
    assert len(samples) / FRAME == pytest.approx(sum(DURATIONS), abs=2)
    parts = np.split(samples, np.cumsum([DURATIONS[unit] * FRAME for unit in units[:-1]]))
    peaks = [np.abs(np.fft.rfft(part, 16000)).argmax() for part in parts]
    assert peaks == pytest.approx([FORMANTS[unit] for unit in units], abs=250)


def test_the_speaker_vector_sets_the_pitch(vocoder, voices):
    spoken = [torch.tensor(vocoder.speak([np.array([1, 0, 2])], voice)[0]) for voice in voices]
    assert [float(track_pitch(samples)[0].median()) for samples in spoken] == pytest.approx(
        PITCHES, rel=0.1
    )


def test_speech_does_not_depend_on_the_batch(vocoder, voices):
    (alone,) = vocoder.speak([np.array([1, 0])], voices[0])
    assert np.allclose(
        alone, vocoder.speak([np.array([1, 0]), np.array([0, 2] * 9)], voices[0])[0], atol=0.01
    )


def test_fixed_embeddings_keep_the_codebooks_geometry():
    shape, centroids = SourceFilterShape(16, 1, 1, fixed_embeddings=True), torch.randn(5, 8)
    model = SourceFilterVocoder(shape, UnitKind("test", 5, True), 80)
    model.start_from_codebook(centroids)
    ratios = torch.pdist(model.front.embedding.weight) / torch.pdist(centroids)
    assert torch.allclose(ratios, ratios[0]) and not model.front.embedding.weight.requires_grad


def test_uncollapsed_units_last_one_frame_each(voices):
    model = SourceFilterVocoder(SourceFilterShape(16, 1, 1), UnitKind("test", 3, False), 80)
    assert len(model.speak([np.array([0, 0, 1, 2, 2])], voices[0])[0]) == 5 * FRAME
