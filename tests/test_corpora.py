import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import speak
from transmodal.errors import InputError
from transmodal.local import phrasebook
from transmodal.local.digits import DigitStrings
from transmodal.local.pairs import UserPairs
from transmodal.local.phrases import SpokenPhrases
from transmodal.media import read_audio, write_wav
from transmodal.speech.pairs import Pair, Side, SplitSettings, complete_splits

HEADER = ["id", "split", "src_lang", "src_audio", "src_text", "tgt_lang", "tgt_audio", "tgt_text"]
ROWS = [
    ["1", "train", "ko", "소리/가 1.wav", "네, 좋아요", "en", "a.wav", '"Yes," he said; fine'],
    ["2", "test", "ko", "b.wav", "", "en", "c.wav", ""],
]
SPLIT = SplitSettings(0.1, 0.1, 1000)


@pytest.fixture
def read(tmp_path):
    (tmp_path / "소리").mkdir()
    for name in ("소리/가 1.wav", "a.wav", "b.wav", "c.wav"):
        (tmp_path / name).touch()

    def read(text, encoding="utf-8"):
        (tmp_path / "pairs.tsv").write_bytes(text.encode(encoding))
        return UserPairs(tmp_path, UserPairs.Options()).pairs(tmp_path, 1)

    return read


def plain(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_a_spreadsheet_export_reads_like_a_clean_file(read, separator, encoding):
    first = ["1", "Train", "KO", "소리\\가 1.wav", *ROWS[0][4:]]
    rows = [["My corpus"], [], [name.upper() for name in HEADER], first, [""] * 8, ROWS[1][:-1]]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    clean = read(plain([HEADER, *ROWS]))
    assert read(text.getvalue(), encoding) == clean
    assert clean[0].target.text == ROWS[0][7]


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        (0, "1", "used twice"),
        (1, "tset", "must be train"),
        (2, "", "src_lang is empty"),
        (2, "k o", "language code"),
        (3, "d.wav", "no such file"),
        (5, "ko", "both sides"),
        (7, "a\tb", "more cells"),
    ],
)
def test_a_bad_row_is_named(read, column, value, cause):
    row = [*ROWS[1][:column], value, *ROWS[1][column + 1 :]]
    with pytest.raises(InputError, match=f"pairs.tsv: line 3.*{cause}"):
        read(plain([HEADER, ROWS[0], row]))


def test_a_missing_column_is_named(read):
    with pytest.raises(InputError, match="no column tgt_audio"):
        read(plain([HEADER[:6], ROWS[0][:6]]))


@given(st.lists(st.tuples(st.integers(0, 29), st.booleans()), max_size=20))
def test_repeats_of_a_sentence_stay_in_one_split(repeats):
    def pair(index, sentence, turned):
        sides = Side("ko", f"{index}.wav", f"문장 {sentence}"), Side("en", f"{sentence}.mp3")
        return Pair(str(index), "train", *sides[:: -1 if turned else 1])

    plan = [(sentence, False) for sentence in range(30)] + repeats
    pairs = complete_splits([pair(index, *each) for index, each in enumerate(plan)], SPLIT, "")
    assert {each.split for each in pairs} == {"train", "valid", "test"}
    assert all(
        each.split == pairs[sentence].split for each, (sentence, _) in zip(pairs, plan, strict=True)
    )


def test_a_test_pair_that_is_trained_backwards_is_refused():
    korean, english = Side("ko", "a.wav"), Side("en", "b.wav")
    with pytest.raises(InputError, match="same recordings"):
        complete_splits(
            [Pair("1", "train", korean, english), Pair("2", "test", english, korean)], SPLIT, ""
        )


def test_phrasebook_has_one_translation_for_each_sentence():
    sentences = phrasebook.write_sentences(phrasebook.MOST_SENTENCES, 0)
    assert (
        len({each.en for each in sentences})
        == len({each.ko for each in sentences})
        == len(sentences)
    )
    kinds = ("PEOPLE", "THINGS", "PLACES", "QUALITIES", "TIMES", "VERBS")
    assert sum(len(getattr(phrasebook, kind)) for kind in kinds) >= 60
    denial = phrasebook.Text("The teacher did not eat the apple.", "선생님이 사과를 먹지 않았어요.")
    assert denial in sentences
    assert phrasebook.Text("Did the doctor open the book?", "의사가 책을 열었습니까?") in sentences


def test_the_unseen_voice_speaks_test_sentences_only(tmp_path):
    options = SpokenPhrases.Options(train=8, valid=2, test=6, english_voices=("espeak:en-us",))
    pairs = SpokenPhrases(None, options).pairs(tmp_path, 2)
    assert {pair.split for pair in pairs if pair.source.speaker == options.unseen_korean_voice} == {
        "test"
    }
    assert len({pair.source.speaker for pair in pairs if pair.split == "train"}) == 4


def test_digit_strings_keep_test_speakers_and_takes_apart(tmp_path):
    short, long = speak("one"), speak("a much longer stretch of speech than any digit")
    for digit in range(10):
        for name in ("train/{}_a_1", "train/{}_b_1", "test/{}_c_1"):
            write_wav(tmp_path / "digits_ar" / f"{name.format(digit)}.wav", [short])
        for take in (0, 5, 9):
            write_wav(
                tmp_path / "digits_en" / f"{digit}_x_{take}.wav", [long if take == 0 else short]
            )
    pairs = list(DigitStrings(tmp_path, DigitStrings.Options(10, 5, 5)).pairs(tmp_path / "out", 1))
    assert {(pair.split, pair.source.speaker) for pair in pairs} == {
        ("train", "a"),
        ("valid", "b"),
        ("test", "c"),
    }
    for pair in pairs:
        digits = len(re.findall(r"\w+", pair.source.text))
        assert 1 <= digits == len(pair.target.text.split()) <= 5
        assert (len(read_audio(tmp_path / "out" / pair.target.audio)) / digits > 24000) == (
            pair.split == "test"
        )
