import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import speak
from transmodal.media import SAMPLE_RATE, audio_blocks
from transmodal.pauses import Cutter, trim

RNG = np.random.default_rng(0)
TIME = np.arange(3 * SAMPLE_RATE) / SAMPLE_RATE
HISS = 0.02 * RNG.standard_normal(len(TIME))


def tone(seconds):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE)


NOT_SPEECH = {
    "zeros": np.zeros(SAMPLE_RATE),
    "offset": np.full(SAMPLE_RATE, 0.3),
    "dither": RNG.integers(-1, 2, SAMPLE_RATE) / 32768,
    "hiss": HISS,
    "long-hiss": np.tile(HISS, 20) + 0.02 * RNG.standard_normal(20 * len(HISS)),
    "padded-hiss": np.pad(HISS, SAMPLE_RATE),
    "rumble": np.convolve(HISS, 0.98 ** np.arange(300), "same"),
    "hum": 0.3 * np.sin(2 * np.pi * 60 * TIME),
    "tone": tone(2),
    "click": np.pad(np.ones(20), SAMPLE_RATE),
    "instant": np.ones(5),
}


@pytest.mark.parametrize("samples", NOT_SPEECH.values(), ids=NOT_SPEECH)
def test_no_speech_is_found_in(samples):
    assert list(Cutter(0.4, 5).pieces(audio_blocks(samples))) == []


def test_level_and_surrounding_silence_do_not_matter():
    speech = speak("the teacher bought the apple")
    assert np.allclose(trim(speech), trim(np.pad(0.01 * speech, SAMPLE_RATE)), atol=5e-3)


def test_speech_is_found_in_noise():
    speech = speak("the teacher bought the apple")
    noisy = np.pad(speech, SAMPLE_RATE)
    noisy += 0.3 * speech.std() * RNG.standard_normal(len(noisy)).astype(np.float32)
    assert len(trim(noisy)) == pytest.approx(len(trim(speech)), abs=0.25 * SAMPLE_RATE)


@given(st.lists(st.tuples(st.floats(0.3, 4), st.floats(0.6, 45)), min_size=1, max_size=6))
def test_every_sound_comes_out_once_and_in_order(plan):
    samples = np.concatenate(
        [np.pad(tone(sound), (0, round(pause * SAMPLE_RATE))) for sound, pause in plan]
    )
    samples += 1e-3 * np.random.default_rng(0).standard_normal(len(samples))
    pieces = list(Cutter(0.4, 5).pieces(audio_blocks(samples)))
    margins = 0.2
    assert [len(piece.samples) / SAMPLE_RATE - margins for piece in pieces] == pytest.approx(
        [sound for sound, _ in plan], abs=0.06
    )
    assert [piece.pause_before + margins for piece in pieces[1:]] == pytest.approx(
        [pause for _, pause in plan[:-1]], abs=0.06
    )


def test_speech_without_long_pauses_is_still_cut_and_none_is_lost():
    speech = trim(speak(" ".join(["the soldier gave the bottle to the child and"] * 30)))
    pieces = list(Cutter(1.0, 4).pieces(audio_blocks(speech)))
    assert max(len(piece.samples) for piece in pieces) <= 4.2 * SAMPLE_RATE
    assert sum(len(piece.samples) for piece in pieces) >= len(speech)
