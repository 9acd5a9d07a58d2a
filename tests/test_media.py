import numpy as np
import pytest

from tests.helpers import encode, speak
from transmodal.errors import InputError
from transmodal.media import SAMPLE_RATE, read_audio, write_wav

FORMATS = [
    ("a.wav", "pcm_u8", 8000, "mono"),
    ("a.WAV", "pcm_s24le", 48000, "stereo"),
    ("a.wav", "pcm_mulaw", 8000, "mono"),
    ("a.aiff", "pcm_s16be", 44100, "stereo"),
    ("a.flac", "flac", 22050, "stereo"),
    ("안녕 하세요.mp3", "libmp3lame", 44100, "stereo"),
    ("a.m4a", "aac", 32000, "mono"),
    ("take 1: a.webm", "libopus", 48000, "stereo"),
]


@pytest.fixture(scope="module")
def speech():
    return 0.5 * speak("The farmer sold the heavy basket in the village this morning")


def loudness(samples):
    return samples[: len(samples) // 1600 * 1600].reshape(-1, 1600).std(axis=1)


@pytest.mark.parametrize(("name", "codec", "rate", "layout"), FORMATS)
def test_formats_hold_the_same_speech(tmp_path, speech, name, codec, rate, layout):
    samples = read_audio(encode(tmp_path / name, speech, codec, rate, layout))
    assert abs(len(samples) - len(speech)) < 0.1 * SAMPLE_RATE
    assert np.corrcoef(loudness(samples)[:25], loudness(speech)[:25])[0, 1] > 0.95


@pytest.mark.parametrize(("name", "codec", "rate", "layout"), FORMATS)
def test_truncated_files_are_refused(tmp_path, speech, name, codec, rate, layout):
    path = encode(tmp_path / name, speech, codec, rate, layout)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="truncated"):
        read_audio(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_track_of_a_longer_video(tmp_path, speech, name):
    path = encode(tmp_path / name, speech, "aac", 48000, picture_seconds=8)
    assert abs(len(read_audio(path)) - len(speech)) < 0.1 * SAMPLE_RATE


def test_wav_written_to_a_pipe_is_not_truncated(tmp_path, speech):
    write_wav(path := tmp_path / "a.wav", [speech])
    data = path.read_bytes()
    path.write_bytes(data[:4] + b"\xff" * 4 + data[8:40] + b"\xff" * 4 + data[44:])
    assert np.allclose(read_audio(path), speech, atol=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"words " * 500, "not audio"), (None, "No such file")]
)
def test_bad_files_are_named(tmp_path, content, cause):
    path = tmp_path / "bad.wav"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.wav: .*{cause}"):
        read_audio(path)


def test_a_failed_write_leaves_the_old_file(tmp_path, speech):
    def failing():
        yield speech[:100]
        raise InputError("stop")

    write_wav(path := tmp_path / "a.wav", [speech])
    with pytest.raises(InputError):
        write_wav(path, failing())
    assert len(read_audio(path)) == len(speech)
    assert list(tmp_path.iterdir()) == [path]
