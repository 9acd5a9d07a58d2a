import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from transmodal.phonemes import closest_readings, pronounce
from transmodal.scoring.bootstrap import score
from transmodal.scoring.metrics import PhonemeErrorRate


def per(reference, hypothesis, language="ko"):
    return score(PhonemeErrorRate(language), [reference], [hypothesis]).score


def pairs(text):
    return [entry.split(":") for entry in text.replace("\n", ",").split(",") if entry.strip()]


SOUND_ALIKE = pairs("""
    학교:학꾜, 한국어:한구거, 감사합니다:감사함니다, 부엌:부억, 값이:갑씨, 읽다:익따, 읽고:일꼬
    좋다:조타, 많이:마니, 축하:추카, 입학:이팍, 못해요:모태요, 같이:가치, 붙여:부처, 갇혀:가처
    설날:설랄, 심리:심니, 독립:동닙, 작년:장년, 신고 갔다:신꼬 갇따, 먹을 것:머글 껃, 희망:히망
    색연필:생년필, 첫인상:처딘상, 결정:결쩡, 바닷가:바다까, 3개:삼개, 밥을 먹었어요.:바블머거써요
""")
SOUND_DIFFERENT = pairs("""
    불:풀, 불:뿔, 살:쌀, 방:빵, 산:상, 밤:밥, 개:게, 거기:고기, 사다:싸다, 아가:아까, 가지:같이
    산도:산또, 옮기다:옴끼다, 밭을:바츨, 옷이:오디, 국물:구물, 읽고:익꼬, 간다:간따, 집이:짐니
""")


@pytest.mark.parametrize(("spelling", "said"), SOUND_ALIKE)
def test_a_spelling_and_its_pronunciation_agree(spelling, said):
    assert per(spelling, said) == per(said, spelling) == 0


@pytest.mark.parametrize(("first", "second"), SOUND_DIFFERENT)
def test_minimal_pairs_differ(first, second):
    assert per(first, second) > 0 and per(second, first) > 0


def test_errors_are_counted_in_phonemes():
    assert per("국물", "궁불") == pytest.approx(100 / 6)
    assert per("국물", "") == 100
    assert per("the knight knew", "The night new!", "en") == 0
    assert per("cat", "bat", "en") == pytest.approx(100 / 3)


WORDS = st.sampled_from(["산새", "산쌔", "솜이불", "소미불", "냇가", "내까", "시계", "옷", "a"])
TEXTS = st.lists(WORDS, max_size=2).map(" ".join)


@given(TEXTS, TEXTS)
def test_the_chosen_readings_are_about_the_nearest_of_all(first, second):
    both = [pronounce(text, "ko") for text in (first, second)]
    readings = [[sum(ways, ()) for ways in itertools.product(*each)] for each in both]
    nearest = min(itertools.starmap(Levenshtein.distance, itertools.product(*readings)))
    chosen = closest_readings(*both)
    assert chosen[0] in readings[0] and chosen[1] in readings[1]
    assert Levenshtein.distance(*chosen) <= nearest + 1
