"""A small grammar that writes each sentence in Korean (SOV) and in English (SVO)."""

import random
from collections.abc import Callable
from typing import NamedTuple


class Text(NamedTuple):
    en: str
    ko: str
    en_reworded: str = ""  # The same meaning in another order, where English has one.


class Verb(NamedTuple):
    en: str
    en_past: str
    ko_stem: str
    ko_past_stem: str
    objects: list[Text]


def _words(entries: str) -> list[Text]:
    return [Text(*entry.split(":")) for entry in entries.split()]


PEOPLE = _words(
    "teacher:선생님 doctor:의사 student:학생 farmer:농부 soldier:군인 child:아이 "
    "woman:여자 man:남자 singer:가수 painter:화가 lawyer:변호사 nurse:간호사"
)
FOODS = _words("apple:사과 bread:빵 fish:생선 potato:감자 egg:달걀 chicken:닭고기")
WRITINGS = _words("book:책 letter:편지 newspaper:신문 magazine:잡지")
GOODS = _words(
    "chair:의자 box:상자 umbrella:우산 hat:모자 picture:그림 clock:시계 bottle:병 basket:바구니"
)
THINGS = FOODS + WRITINGS + GOODS
PLACES = _words(
    "school:학교 market:시장 hospital:병원 garden:정원 library:도서관 kitchen:부엌 "
    "station:역 office:사무실 church:교회 village:마을"
)
QUALITIES = _words("big:큰 small:작은 old:오래된 white:하얀 black:검은 heavy:무거운 expensive:비싼")
TIMES = [Text("yesterday", "어제"), Text("today", "오늘"), Text("this morning", "아침에")]
VERBS = [
    Verb("buy", "bought", "사", "샀", THINGS),
    Verb("sell", "sold", "팔", "팔았", THINGS),
    Verb("find", "found", "찾", "찾았", THINGS),
    Verb("see", "saw", "보", "보았", THINGS + PEOPLE),
    Verb("bring", "brought", "가져오", "가져왔", THINGS),
    Verb("lose", "lost", "잃어버리", "잃어버렸", WRITINGS + GOODS),
    Verb("make", "made", "만들", "만들었", GOODS),
    Verb("eat", "ate", "먹", "먹었", FOODS),
    Verb("cook", "cooked", "요리하", "요리했", FOODS),
    Verb("open", "opened", "열", "열었", [*WRITINGS, GOODS[1], GOODS[6]]),
    Verb("help", "helped", "돕", "도왔", PEOPLE),
    Verb("call", "called", "부르", "불렀", PEOPLE),
]


def _with_particle(word: str, after_consonant: str, after_vowel: str) -> str:
    # Hangul syllables come in blocks of 28, the first of which has no final consonant.
    has_final = (ord(word[-1]) - ord("가")) % 28 != 0
    return word + (after_consonant if has_final else after_vowel)


def _subject(word: Text) -> str:
    return _with_particle(word.ko, "이", "가")


def _object(word: Text) -> str:
    return _with_particle(word.ko, "을", "를")


def _sometimes_described(rng: random.Random, noun: Text) -> Text:
    if noun in PEOPLE or rng.random() < 0.5:
        return noun
    quality = rng.choice(QUALITIES)
    return Text(f"{quality.en} {noun.en}", f"{quality.ko} {noun.ko}")


def _event(rng: random.Random) -> tuple[Text, Verb, Text]:
    who, verb = rng.choice(PEOPLE), rng.choice(VERBS)
    what = rng.choice([noun for noun in verb.objects if noun != who])
    return who, verb, _sometimes_described(rng, what)


def _statement(rng: random.Random) -> Text:
    (who, verb, what), when = _event(rng), rng.choice(TIMES)
    return Text(
        f"The {who.en} {verb.en_past} the {what.en} {when.en}.",
        f"{when.ko} {_subject(who)} {_object(what)} {verb.ko_past_stem}어요.",
        f"{when.en.capitalize()} the {who.en} {verb.en_past} the {what.en}.",
    )


def _statement_with_place(rng: random.Random) -> Text:
    (who, verb, what), where = _event(rng), rng.choice(PLACES)
    return Text(
        f"The {who.en} {verb.en_past} the {what.en} in the {where.en}.",
        f"{_subject(who)} {where.ko}에서 {_object(what)} {verb.ko_past_stem}어요.",
        f"In the {where.en} the {who.en} {verb.en_past} the {what.en}.",
    )


def _denial(rng: random.Random) -> Text:
    who, verb, what = _event(rng)
    return Text(
        f"The {who.en} did not {verb.en} the {what.en}.",
        f"{_subject(who)} {_object(what)} {verb.ko_stem}지 않았어요.",
    )


def _question(rng: random.Random) -> Text:
    who, verb, what = _event(rng)
    return Text(
        f"Did the {who.en} {verb.en} the {what.en}?",
        f"{_subject(who)} {_object(what)} {verb.ko_past_stem}습니까?",
    )


def _gift(rng: random.Random) -> Text:
    giver, receiver = rng.sample(PEOPLE, 2)
    what = _sometimes_described(rng, rng.choice(THINGS))
    return Text(
        f"The {giver.en} gave the {what.en} to the {receiver.en}.",
        f"{_subject(giver)} {receiver.ko}에게 {_object(what)} 주었어요.",
        f"The {giver.en} gave the {receiver.en} the {what.en}.",
    )


def _journey(rng: random.Random) -> Text:
    who, companion = rng.sample(PEOPLE, 2)
    where = rng.choice(PLACES)
    return Text(
        f"The {who.en} went to the {where.en} with the {companion.en}.",
        f"{_subject(who)} {_with_particle(companion.ko, '과', '와')} {where.ko}에 갔어요.",
        f"The {who.en} went with the {companion.en} to the {where.en}.",
    )


PATTERNS: list[Callable[[random.Random], Text]] = [
    _statement,
    _statement_with_place,
    _denial,
    _question,
    _gift,
    _journey,
]
MOST_SENTENCES = 20_000


def write_sentences(count: int, seed: int) -> list[Text]:
    """Draw `count` different sentences; a longer list starts with the shorter one."""
    rng = random.Random(seed)
    sentences: dict[Text, None] = {}
    while len(sentences) < count:
        sentences[rng.choice(PATTERNS)(rng)] = None
    return list(sentences)
