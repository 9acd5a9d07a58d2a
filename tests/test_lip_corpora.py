import numpy as np
import pytest

from tests.videos import write_video
from transmodal import InputError
from transmodal.lips.clips import Clip, ClipSplits
from transmodal.lips.store import MouthCorpus, store_mouths
from transmodal.local.avhubert import AvHubertLists
from transmodal.local.clips import UserClips
from transmodal.local.cnvsrc import Cnvsrc
from transmodal.local.lrs3 import Lrs3


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def test_a_list_of_clips_as_a_spreadsheet_saves_it(tmp_path):
    lay_out(tmp_path, {"v/a.mp4": "", "v/b.mp4": ""})
    text = (
        'My clips\r\n\r\nText;Video;Split\r\n"안녕; 하세요";v\\a.mp4;Dev\r\n;;\r\n네;v/b.mp4;\r\n'
    )
    (tmp_path / "clips.tsv").write_bytes(text.encode("cp949"))
    clips = UserClips(tmp_path, UserClips.Options()).clips()
    assert [(c.id, c.split, c.text) for c in clips] == [
        ("v/a.mp4", "valid", "안녕; 하세요"),
        ("v/b.mp4", "train", "네"),
    ]
    (tmp_path / "v/b.mp4").unlink()
    with pytest.raises(InputError, match="line 6: video: no such file"):
        UserClips(tmp_path, UserClips.Options())


def test_one_video_is_never_in_two_splits():
    clips = [Clip(f"c{index}", "train", f"v{index // 2}", "a") for index in range(40)]
    split = ClipSplits(0.1, 0.1, 100).complete(clips, "list")
    assert len({(clip.video, clip.split) for clip in split}) == 20
    with pytest.raises(InputError, match="are the same video"):
        ClipSplits(0.1, 0.1, 100).complete([*clips, Clip("x", "test", "v0", "a")], "list")


def test_cnvsrc_lists_are_spelled_by_their_units(tmp_path):
    files = {
        "labels/train.csv": "single,dev/video/1.mp4,30,3 2 4\n",
        "labels/valid.csv": "single,dev/video/2.mp4,30,4\n",
        "char_units.txt": "<unk> 1\n好 2\n你 3\n吗 4\n",
        "single/dev/video/1.mp4": "",
        "single/dev/video/2.mp4": "",
    }
    clips = Cnvsrc(lay_out(tmp_path, files), Cnvsrc.Options()).clips()
    assert [(clip.split, clip.text) for clip in clips] == [("train", "你好吗"), ("valid", "吗")]
    with pytest.raises(InputError, match="line 1 has token IDs that"):
        Cnvsrc(lay_out(tmp_path, {"char_units.txt": "<unk> 1\n好 2\n"}), Cnvsrc.Options())


def test_long_lrs3_videos_are_cut_between_words(tmp_path):
    table = "".join(f"W{n} {n + 0.2 + (n > 9):.2f} {n + 1 + (n > 9):.2f} 9.1\n" for n in range(20))
    files = {
        "trainval/talk/1.txt": "Text:  IT'S {LG} HERE\nConf:  4\n",
        "test/other/1.txt": "Text:  YES\r\n",
        "pretrain/talk/2.txt": f"Text:  LONG\nConf:  4\n\nWORD START END ASDSCORE\n{table}",
    }
    lay_out(tmp_path, files | {name.replace(".txt", ".mp4"): "" for name in files})
    clock = np.arange(540)[:, None, None] // 5 + np.full((96, 96), 20)
    write_video(tmp_path / "pretrain/talk/2.mp4", clock.astype(np.uint8))
    short, test, *parts = Lrs3(tmp_path, Lrs3.Options(pretrain=True)).clips()
    assert (short.text.split(), test.split) == (["IT'S", "HERE"], "test")
    assert [part.window for part in parts] == [(0.2, 10), (11.2, 21)]
    assert parts[1].text.startswith("W10 W11") and parts[1].words[0].start == 0
    store_mouths(parts, tmp_path / "mouths", 15, 0, None, 1)
    frames = MouthCorpus(tmp_path / "mouths").frames(1)
    assert len(frames) == 245 and abs(frames[0].mean() - (20 + 280 // 5)) < 2


def test_avhubert_lists_must_line_up(tmp_path):
    files = {
        "train.tsv": "/data\nt/1\tv/1.mp4\ta/1.wav\t3\t1920\nt/2\tv/2.mp4\ta/2.wav\t2\t1280\n",
        "train.wrd": "hello\nthere\n",
        "train.km": "5 5 7\n0 1\n",
    }
    corpus = Lrs3(lay_out(tmp_path, files), Lrs3.Options())
    first = corpus.clips()[0]
    assert corpus.has_clusters and (first.clusters, first.audio) == ((5, 5, 7), "/data/a/1.wav")
    for name, text, cause in (("km", "5 x\n1\n", "line 1 is not"), ("km", "5\n", "1 lines for 2")):
        with pytest.raises(InputError, match=cause):
            AvHubertLists(lay_out(tmp_path, {f"train.{name}": text}), AvHubertLists.Options())


def test_only_a_stated_share_of_bad_clips_is_left_out(tmp_path, colour_clips):
    (tmp_path / "bad.mp4").write_text("?")
    clips = UserClips(colour_clips, UserClips.Options()).clips()[20:23]
    clips.append(Clip("bad", "train", str(tmp_path / "bad.mp4"), "a"))
    with pytest.raises(InputError, match=r"bad\.mp4: is not video"):
        store_mouths(clips, tmp_path / "strict", 30, 0.2, None, 1)
    store_mouths(clips, tmp_path / "lenient", 30, 0.25, None, 1)
    assert MouthCorpus(tmp_path / "lenient").select("train") == [0, 1, 2]
