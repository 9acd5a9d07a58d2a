"""The Standard Pronunciation of Korean (표준 발음법). Comments cite its articles by number.

Some articles hold only for Sino-Korean words or for compounds, which neither the spelling nor the
morphological analysis shows. Where one of those could apply, both readings are given.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from transmodal.phonemes import Pronunciation

_ONSETS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"
_VOWELS = "ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ"
_CODAS = [
    "",
    *[
        "ㄱ",
        "ㄲ",
        "ㄱㅅ",
        "ㄴ",
        "ㄴㅈ",
        "ㄴㅎ",
        "ㄷ",
        "ㄹ",
        "ㄹㄱ",
        "ㄹㅁ",
        "ㄹㅂ",
        "ㄹㅅ",
        "ㄹㅌ",
        "ㄹㅍ",
        "ㄹㅎ",
        "ㅁ",
        "ㅂ",
        "ㅂㅅ",
    ],
]
_CODAS += "ㅅㅆㅇㅈㅊㅋㅌㅍㅎ"

_UNRELEASED = str.maketrans("ㄲㅋㅅㅆㅈㅊㅌㅎㅍ", "ㄱㄱㄷㄷㄷㄷㄷㄷㅂ")
_TENSE = str.maketrans("ㄱㄷㅂㅅㅈ", "ㄲㄸㅃㅆㅉ")
_ASPIRATED = str.maketrans("ㄱㄷㅂㅈㅅ", "ㅋㅌㅍㅊㅆ")
_NASAL = str.maketrans("ㄱㄷㅂ", "ㅇㄴㅁ")
_PALATAL = str.maketrans("ㄷㅌ", "ㅈㅊ")
# 16: these syllables end the names of letters, and nothing else.
_LETTER_NAMES = str.maketrans("귿읒읓읕읗읔읖", "긋읏읏읏읏윽읍")

# Sejong tags.
_PREDICATE = ("VV", "VA", "VX", "XSV", "XSA")
_GRAMMATICAL = ("J", "E", "XS", "VCP")


@dataclass(frozen=True)
class _Syllable:
    text: str
    onset: str  # Empty for the silent ㅇ.
    vowel: str
    coda: str
    place: int  # In its word, from 0.
    tag: str  # Of the morpheme that it starts in.
    starts_morpheme: bool
    coda_tag: str  # An ending may be a mere coda, as in 할.


@cache
def _analyser() -> Any:
    from kiwipiepy import Kiwi

    return Kiwi(load_multi_dict=False, load_typo_dict=False)


def pronounce(text: str) -> Pronunciation:
    """Characters that are not Hangul syllables stand for themselves."""
    syllables = dict(_syllables(text))
    stretches: list[list[str]] = []
    for match in re.finditer(r"(\S)\s*", text):
        here, following = syllables.get(match.start()), syllables.get(match.end())
        if here is None:
            stretches.append([match[1] + (following.onset if following else "")])
            continue
        if not stretches:
            stretches.append([here.onset])
        stretches.append(_vowels(here, syllables.get(match.start() - 1)))
        stretches.append(_consonants(here, following) if following else [_final(here)])
    return [[tuple(way) for way in dict.fromkeys(ways)] for ways in stretches]


def _syllables(text: str) -> Iterator[tuple[int, _Syllable]]:
    first: dict[int, Any] = {}
    last: dict[int, Any] = {}
    for token in _analyser().tokenize(text):
        for index in range(token.start, token.end):
            first.setdefault(index, token)
            last[index] = token
    for word in re.finditer("[가-힣]+", text):
        for index, letter in enumerate(word[0].translate(_LETTER_NAMES), word.start()):
            code = ord(letter) - ord("가")
            parts = _ONSETS[code // 588].strip("ㅇ"), _VOWELS[code // 28 % 21], _CODAS[code % 28]
            roles = first[index].tag, first[index].start == index, last[index].tag
            yield index, _Syllable(letter, *parts, index - word.start(), *roles)


def _vowels(syllable: _Syllable, before: _Syllable | None) -> list[str]:
    onset, vowel = syllable.onset, syllable.vowel
    if vowel == "ㅚ":  # 4
        return ["ㅚ", "ㅞ"]
    if vowel == "ㅕ" and onset in ("ㅈ", "ㅉ", "ㅊ"):  # 5
        return ["ㅓ"]
    if vowel == "ㅕ" and before and _is_palatalised(before, syllable):  # 5, after 17
        return ["ㅓ"]
    if vowel == "ㅖ" and onset not in ("", "ㄹ"):  # 5
        return ["ㅖ", "ㅔ"]
    if vowel == "ㅢ" and onset:  # 5
        return ["ㅣ"]
    if vowel == "ㅢ" and before:  # 5
        return ["ㅢ", "ㅔ" if syllable.tag == "JKG" else "ㅣ"]
    glides = before and not before.coda and before.vowel in "ㅚㅣ" and not onset
    if glides and vowel in "ㅓㅗ" and syllable.tag.startswith("E"):  # 22
        return [vowel, {"ㅓ": "ㅕ", "ㅗ": "ㅛ"}[vowel]]
    return [vowel]


def _is_palatalised(left: _Syllable, right: _Syllable) -> bool:
    """17: ㄷ and ㅌ before a grammatical 이 or 히, or the 여 and 혀 that they contract to."""
    if not right.place or not left.coda or right.vowel not in "ㅣㅕ":
        return False
    in_predicate = left.tag.startswith(_PREDICATE)
    if right.onset == "ㅎ":
        return in_predicate and left.coda[-1] in "ㄷㅈ"
    return not right.onset and left.coda[-1] in "ㄷㅌ" and (right.vowel == "ㅣ" or in_predicate)


def _final(left: _Syllable, right: _Syllable | None = None) -> str:
    """9 to 11: the one consonant that a coda keeps when no vowel follows."""
    coda, following = left.coda, right.text if right else ""
    if left.text == "밟" or left.text + following in ("넓죽", "넓적", "넓둥"):
        return "ㅂ"
    if coda == "ㄹㄱ" and right and right.onset == "ㄱ" and left.tag.startswith(_PREDICATE):
        return "ㄹ"
    return (coda[-1] if coda in ("ㄹㄱ", "ㄹㅁ", "ㄹㅍ") else coda[:1]).translate(_UNRELEASED)


def _consonants(left: _Syllable, right: _Syllable) -> list[str]:
    """All that is said between the two syllables' vowels."""
    if not left.coda:
        return [right.onset]
    if not right.onset:
        joined = _before_vowel(left, right)
    elif right.onset == "ㅎ":
        joined = [_before_h(left, right)]
    else:
        joined = _before_consonant(left, right)
    # Words need not be said in one breath.
    return joined if right.place else [*joined, _final(left) + right.onset]


def _before_vowel(left: _Syllable, right: _Syllable) -> list[str]:
    linked = left.coda.removesuffix("ㅎ")  # 12 to 14
    if len(linked) == 2 and linked[1] == "ㅅ":
        linked = linked[0] + "ㅆ"
    if _is_palatalised(left, right):
        linked = linked.translate(_PALATAL)
    if left.coda.endswith("ㅎ") or (right.place and right.tag.startswith(_GRAMMATICAL)):
        return [linked]
    as_compound = [_final(left)]  # 15
    if right.vowel in "ㅣㅑㅒㅕㅖㅛㅠ" and right.text != "있":  # 29
        as_compound.insert(0, _assimilated(_final(left), "ㄴ"))
    if right.starts_morpheme and (right.text != "있" or not right.place):
        return as_compound
    return [linked, *as_compound]


def _before_h(left: _Syllable, right: _Syllable) -> str:
    """12: a stop and ㅎ merge. Within a verb, as in 밝히다, the whole coda takes part."""
    if _is_palatalised(left, right):
        return left.coda[:-1] + "ㅊ"
    within_verb = right.place and left.tag.startswith(_PREDICATE) and right.vowel in "ㅣㅕ"
    coda = left.coda if within_verb else _final(left)
    return coda[:-1] + coda[-1].translate(_ASPIRATED) if coda[-1] in "ㄱㄷㅂ" else coda + "ㅎ"


def _before_consonant(left: _Syllable, right: _Syllable) -> list[str]:
    coda, onset = _final(left, right), right.onset
    if left.coda.endswith("ㅎ") and onset in "ㄱㄷㅈㅅ":  # 12
        return [left.coda[:-1] + onset.translate(_ASPIRATED)]
    plain, tense = _assimilated(coda, onset), _assimilated(coda, onset.translate(_TENSE))
    inside_word = right.place and not right.tag.startswith(("J", "E", "VCP", "XSV", "XSA"))
    if coda + onset == "ㄴㄹ" and right.place >= 2:  # 20: a Sino-Korean suffix, as in 생산량.
        return [plain, "ㄴㄴ"]
    if left.coda == "ㅅ" and inside_word and onset in "ㄱㄷㅂㅅㅈ":  # 30
        return [tense, tense[1:]]
    ends_stem = right.place and left.coda_tag.startswith(_PREDICATE) and right.tag.startswith("E")
    if (
        left.coda[-1] not in "ㄴㄹㅁㅇ"  # 23, 25
        or (ends_stem and coda in "ㄴㅁ")  # 24
        or (coda == "ㄹ" and left.coda_tag.startswith("E"))  # 27
    ):
        return [tense]
    if inside_word and not (left.tag.startswith(_PREDICATE) and left.tag == right.tag):  # 26, 28
        return [plain, tense]
    return [plain]


def _assimilated(coda: str, onset: str) -> str:
    if coda + onset in ("ㄴㄹ", "ㄹㄴ", "ㄹㄹ"):  # 20
        return "ㄹㄹ"
    if onset == "ㄹ":  # 19
        onset = "ㄴ"
    return (coda.translate(_NASAL) if onset in "ㄴㅁ" else coda) + onset  # 18
