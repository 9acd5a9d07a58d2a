import numpy as np
import pytest
from PIL import Image

from tests.helpers import encode
from tests.videos import portrait, write_video
from transmodal import InputError
from transmodal.lips import mouths
from transmodal.lips.cutting import pieces
from transmodal.lips.measures import lip_motion
from transmodal.lips.mouths import Track, read_mouths, stream_mouths, track_face
from transmodal.pictures import stream_frames


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return read_mouths(write_video(tmp_path_factory.mktemp("face") / "a.mp4", [portrait()] * 10))


@pytest.mark.parametrize(
    ("rate", "suffix", "codec"),
    [
        (10, "mp4", "libx264"),
        (29.97, "mkv", "libx264"),
        (60, "avi", "mpeg4"),
        (25, "mpg", "mpeg1video"),
    ],
)
def test_any_frame_rate_becomes_25(tmp_path, rate, suffix, codec):
    clock = [
        np.full((32, 32), 20 + 100 * index / rate, np.uint8) for index in range(round(2 * rate))
    ]
    frames = list(stream_frames(write_video(tmp_path / f"a.{suffix}", clock, rate, codec=codec)))
    assert abs(len(frames) - 50) <= 1
    shown = np.array([frame.mean() for frame in frames])
    assert np.abs(shown - (20 + 4 * np.arange(len(frames)))).max() < 3 + 100 / rate


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_rotation_tag_is_obeyed(tmp_path, plain, rotation):
    stored = np.rot90(np.pad(portrait(), ((0, 0), (0, 80))), -rotation // 90)
    path = write_video(tmp_path / "a.mp4", [stored] * 5, rotation=rotation)
    assert next(stream_frames(path)).shape == (240, 320)
    assert likeness(read_mouths(path)[0], plain[0]) > 0.9


def test_size_place_tilt_and_pixel_shape_do_not_change_the_crop(tmp_path, plain):
    far = Image.new("L", (1280, 720), 90)
    far.paste(portrait(), (900, 100))
    views = [
        (portrait(900), 1),
        (far, 1),
        (portrait().rotate(15), 1),
        (portrait().resize((120, 240)), 2),
    ]
    for index, (view, aspect) in enumerate(views):
        crops = read_mouths(write_video(tmp_path / f"{index}.mp4", [view] * 3, aspect=aspect))
        assert crops.shape == (3, 96, 96) and likeness(crops[0], plain[0]) > 0.85
    assert likeness(np.roll(plain[0], 8, axis=0), plain[0]) < 0.8


def test_a_moving_face_is_followed(tmp_path, plain):
    frames = [np.pad(portrait(), ((0, 0), (2 * at, 60 - 2 * at))) for at in range(30)]
    crops = read_mouths(write_video(tmp_path / "a.mp4", frames))
    assert min(likeness(crop, plain[0]) for crop in crops[6:-8]) > 0.9


def test_jitter_is_smoothed_and_short_gaps_are_bridged():
    face = np.random.default_rng(0).uniform(0, 200, (68, 2))
    landmarks = face + np.where(np.arange(100) % 2, 3, -3)[:, None, None]
    landmarks[20:30] = landmarks[50:90] = np.nan
    track = Track.of(landmarks)
    assert np.abs(np.diff(track.centres[7:13])).max() < 1
    assert track.visible[:60].all() and not track.visible[65:75].any()


def test_a_face_that_leaves_gives_no_pieces_meanwhile(tmp_path):
    face, wall = np.asarray(portrait()), np.full((240, 240), 90, np.uint8)
    path = write_video(tmp_path / "a.mp4", [face] * 12 + [wall] * 60 + [face] * 12)
    found = list(pieces(stream_mouths(path, track_face(path)), 100, lip_motion))
    assert [piece.start for piece in found] == [0, 60]
    with pytest.raises(InputError, match=r"no face is in view at 0\.9 s"):
        read_mouths(path)


def test_a_cached_track_is_not_sought_again(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", [portrait()] * 5)
    first = read_mouths(path, tmp_path / "cache")
    monkeypatch.setattr(mouths, "follow_face", lambda frames: np.full((5, 68, 2), np.nan))
    assert (read_mouths(path, tmp_path / "cache") == first).all()
    write_video(path, [portrait(200)] * 5)
    with pytest.raises(InputError, match="no face found"):
        read_mouths(path, tmp_path / "cache")


def test_bad_videos_are_named_with_their_cause(tmp_path):
    noise = np.random.default_rng(0).integers(255, size=(60, 64, 64), dtype=np.uint8)
    whole = write_video(tmp_path / "noise.mkv", noise).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "empty.mp4").touch()
    encode(tmp_path / "sound.m4a", np.zeros(8000, np.float32), "aac", 16000)
    causes = {
        "noise.mkv": "no face found",
        "cut.mkv": "is truncated",
        "text.mp4": "is not video",
        "empty.mp4": "is empty",
        "sound.m4a": "has no picture track",
        "absent.mp4": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            read_mouths(tmp_path / name)
    with pytest.raises(InputError, match="is longer than 1 s"):
        read_mouths(tmp_path / "noise.mkv", most_frames=25)
