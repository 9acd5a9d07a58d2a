import json
import random
import unicodedata

import jiwer
import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import cli
from transmodal.media import write_wav
from transmodal.scoring.bootstrap import score
from transmodal.scoring.metrics import Accuracy, Bleu, CharacterErrorRate, WordErrorRate
from transmodal.scoring.normalise import normalise
from transmodal.voices import load_voice

WORDS = st.sampled_from(["a", "the", "cat", "sat", "고양이"])
PAIRS = st.lists(
    st.tuples(st.lists(WORDS, min_size=1).map(" ".join), st.lists(WORDS).map(" ".join)),
    min_size=1,
    max_size=6,
)


@given(PAIRS)
def test_scores_are_sacrebleus_and_jiwers(pairs):
    references, hypotheses = map(list, zip(*pairs, strict=True))
    expected = {
        Bleu: sacrebleu.corpus_bleu(hypotheses, [references]).score,
        WordErrorRate: 100 * jiwer.wer(references, hypotheses),
        CharacterErrorRate: 100 * jiwer.cer(references, hypotheses),
    }
    for metric, value in expected.items():
        assert score(metric("en"), references, hypotheses).score == pytest.approx(value)


def test_interval_of_a_proportion_is_the_textbook_one():
    found = score(Accuracy("en"), [1] * 400, [1] * 200 + [0] * 200)
    assert found.interval == pytest.approx((45.1, 54.9), abs=0.7)


def test_paired_test_tells_a_real_difference_from_none():
    rng = random.Random(0)
    good, alike, poor = ([rng.random() < share for _ in range(300)] for share in (0.8, 0.8, 0.5))
    assert score(Accuracy("en"), [True] * 300, good, poor).p_value < 0.01
    assert score(Accuracy("en"), [True] * 300, good, alike).p_value > 0.05
    assert score(Accuracy("en"), [True] * 300, good, good).p_value == 1


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (
            "Didn\u2019t  the 'Well-known' man pay 1,200?",
            "en",
            "didn't the well known man pay one thousand two hundred",
        ),
        ("3, 9", "en", "three nine"),
        (unicodedata.normalize("NFD", "사과를 샀어요."), "ko", "사과를 샀어요"),
    ],
)
def test_normaliser(text, language, expected):
    assert normalise(text, language) == expected


def run_score(capsys, metric, ref, hyp, *options):
    status, printed, errors = cli(
        capsys, "score", metric, "--ref", ref, "--hyp", hyp, "--json", *options
    )
    return errors[0] if status else json.loads(printed)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_ids_in_any_order_and_an_empty_transcript_counts(tmp_path, capsys, encoding):
    (ref := tmp_path / "ref").write_bytes(
        "a\t사과를 샀어요.\r\n\r\nb 책을 읽어요\r\n".encode(encoding)
    )
    (hyp := tmp_path / "hyp").write_text("b\na 사과를 샀어요\n", encoding="utf-8")
    found = run_score(capsys, "wer", ref, hyp, "--lang", "ko")
    assert (found["score"], found["sentences"]) == (50, 2)
    assert "jiwer" in found["signature"]


def test_unmatched_files_are_refused(tmp_path, capsys):
    (ref := tmp_path / "ref").write_text("a one\nb two\n")
    for text, options, cause in [
        ("a one\n", [], "lacks id b"),
        ("a one\nb two\nc three\n", [], "id c has no reference"),
        ("a one\na two\n", [], "line 2 repeats the id 'a'"),
        ("a one\n", ["--no-ids"], "lacks line 2"),
    ]:
        (hyp := tmp_path / "hyp").write_text(text)
        assert cause in run_score(capsys, "wer", ref, hyp, *options)


@pytest.mark.parametrize("options", [[], ["--recogniser", "whisper:openai/whisper-tiny"]])
def test_speech_is_transcribed_and_silence_counts_against_it(tmp_path, capsys, options):
    text = "The doctor went to the station with the teacher and seven students."
    write_wav(tmp_path / "hyp" / "a.wav", [load_voice("piper:en_US-ljspeech-medium").speak(text)])
    write_wav(tmp_path / "hyp" / "b.wav", [np.zeros(16000, np.float32)])
    write_wav(tmp_path / "hyp" / "c.wav", [])
    (ref := tmp_path / "ref").write_text(
        f"a {text}\nb one two three four five six\nc one two three four five six\n"
    )
    found = run_score(capsys, "wer", ref, tmp_path / "hyp", *options)
    assert 50 <= found["score"] < 70  # The voice is random, and is misheard now and then.
    assert "asr:" in found["signature"]
