"""Each published corpus, as a miniature in its documented layout."""

import json
import shutil

import pytest

from tests.helpers import COLOURS, cli, encode, results_of, speak
from transmodal.errors import InputError
from transmodal.local.aihub import AiHub
from transmodal.local.cvss import Cvss
from transmodal.local.text import SpokenText
from transmodal.media import read_audio, write_wav
from transmodal.speech.audio_corpus import AudioCorpus

BRIEF = ["--config", "tiny", "--set", "translator.training.updates=5"]
SENTENCES = [("Yes, it is.", "네, 그래요."), ('"No," he said.', "아니요."), ("Go!", "가!")]


@pytest.fixture
def aihub(tmp_path):
    root = tmp_path / "aihub"
    for language, folder in (("ko", "ko"), ("en", "en"), ("es", "jp")):
        for number, word in enumerate(COLOURS[language]):
            stem = f"여행_{folder}_{number}"
            audio, label = (root / tree / folder for tree in ("원천데이터", "라벨링데이터"))
            for each in (audio, label):
                each.mkdir(parents=True, exist_ok=True)
            encode(audio / f"{stem}.wav", speak(word, language), "pcm_s16le", 48000)
            text = json.dumps({"dialogs": {"speakerId": 7, "text": f"{word}@"}}, ensure_ascii=False)
            (label / f"{stem}.json").write_text(text.replace("@", "\n\t"), encoding="utf-8-sig")
    return root


def read(reader, location, **options):
    return reader(location, reader.Options(**options)).pairs(location.parent / "out", 1)


def test_aihub_pairs_by_stem_and_reads_labels(aihub, caplog):
    next(aihub.rglob("여행_en_5.wav")).unlink()
    pairs = read(AiHub, aihub)
    assert [(pair.source.text, pair.target.text) for pair in pairs] == list(
        zip(COLOURS["ko"][:5], COLOURS["en"][:5], strict=True)
    )
    assert pairs[0].source.speaker == "7" and "7 recordings are in no pair" in caplog.text
    three = read(AiHub, aihub, languages=("ko", "en", "ja"))
    assert [pair.target.language for pair in three].count("ja") == 6


def test_aihub_keys_and_pattern_are_options(aihub):
    for path in aihub.rglob("*.json"):
        path.write_text(json.dumps({"lines": [{"say": path.stem}]}))
    with pytest.raises(InputError, match="no label has a text at dialogs"):
        read(AiHub, aihub)
    assert read(AiHub, aihub, text_key="lines.0.say")[0].target.text == "여행_en_0"
    with pytest.raises(InputError, match="pairs no stems such as 여행"):
        read(AiHub, aihub, pattern=r"(?P<n>\d+)-(?P<language>..)")


def test_a_share_of_bad_recordings_may_be_left_out(aihub, tmp_path, capsys, caplog):
    (bad := next(aihub.rglob("여행_en_2.wav"))).write_text("lost")
    words = ["run", "aihub/s2st", "--corpus", aihub, "--exp", tmp_path / "exp", *BRIEF]
    assert f"{bad}: is not audio" in cli(capsys, *words)[2][0]
    assert "1 of 12 recordings" in cli(capsys, *words, "--set", "max_bad_recordings=0.01")[2][0]
    assert cli(capsys, *words, "--set", "max_bad_recordings=0.1")[0] == 0
    audio = AudioCorpus(tmp_path / "exp" / "audio")
    kept = [len(audio.directions(split)["ko", "en"]) for split in ("train", "valid", "test")]
    assert sum(kept) == 5 and str(bad) in caplog.text
    assert "nearest_ko_en" in results_of(tmp_path / "exp")


def test_cvss_keeps_its_splits(tmp_path, capsys):
    (clips := tmp_path / "cv4" / "clips").mkdir(parents=True)
    root = tmp_path / "cvss_c"
    for part, numbers in (("train", range(4)), ("dev", [4]), ("test", [5])):
        rows = []
        for number in numbers:
            clip = f"common_voice_es_{number}.mp3"
            encode(clips / clip, speak(COLOURS["es"][number], "es"), "libmp3lame", 48000)
            write_wav(root / part / f"{clip}.wav", [speak(COLOURS["en"][number])])
            rows.append(f'{clip}\t"{COLOURS["en"][number]}\n')
        (root / f"{part}.tsv").write_text("".join(rows))
    with pytest.raises(InputError, match=r"set corpus\.clips"):
        read(Cvss, root)
    pairs = read(Cvss, root, clips=str(clips))
    assert [pair.split for pair in pairs] == ["train"] * 4 + ["valid", "test"]
    assert (pairs[1].source.language, pairs[1].target.text) == ("es", '"blue')
    shutil.move(clips, root)
    assert (
        cli(capsys, "run", "cvss/s2st", "--corpus", root, "--exp", tmp_path / "e", *BRIEF)[0] == 0
    )
    assert "nearest_es_en" in results_of(tmp_path / "e")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("".join(f"{en}\t{ko}\tCC-BY\n" for en, ko in SENTENCES), "utf-8"),
        ("Mine\n\nEnglish\tKorean\n" + "\r\n\r\n".join(map("\t".join, SENTENCES)), "utf-16"),
        ('en,ko\n"Yes, it is.","네, 그래요."\n"""No,"" he said.",아니요.\nGo!,가!\n', "cp949"),
    ],
)
def test_parallel_text_is_spoken(tmp_path, text, encoding):
    (table := tmp_path / "text.tsv").write_bytes(text.encode(encoding))
    pairs = read(SpokenText, table, voices={})
    assert [(pair.source.text, pair.target.text) for pair in pairs] == SENTENCES
    lengths = [len(read_audio(tmp_path / "out" / pair.target.audio)) for pair in pairs]
    assert lengths[0] > lengths[2] > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("가\tGo\n", "column 2 is not Korean"),
        ("Go\t가\nStay\nRun\t뛰어\n", "line 2 does not fill 2 columns"),
        ("Go,가\nYes, sir,네\n", "line 2 has more or fewer cells"),
        ("Go\t가\n...\t네\n", "line 2: a sentence has no words"),
        ("", "has no rows"),
        ("en\tko\n", "has no rows"),
    ],
)
def test_bad_parallel_text_is_refused(tmp_path, text, cause):
    (table := tmp_path / "text.tsv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read(SpokenText, table)
