"""Text as phonemes: Korean by its standard rules, other languages by espeak-ng."""

from collections.abc import Sequence

Phonemes = tuple[str, ...]
# For each stretch of a text, the ways in which it may be said, the usual one first.
Pronunciation = Sequence[Sequence[Phonemes]]


def pronounce(text: str, language: str) -> Pronunciation:
    if language == "ko":
        from transmodal.phonemes import korean

        return korean.pronounce(text)
    from transmodal.voices import EspeakVoice

    return [[EspeakVoice(language).phonemes(text)]]


def closest_readings(first: Pronunciation, second: Pronunciation) -> tuple[Phonemes, Phonemes]:
    """A reading of each, such that no one other choice would bring them nearer."""
    from rapidfuzz.distance import Levenshtein

    chosen = [[ways[0] for ways in each] for each in (first, second)]

    def joined(side: int) -> Phonemes:
        return tuple(phoneme for stretch in chosen[side] for phoneme in stretch)

    def distance() -> int:
        return Levenshtein.distance(joined(0), joined(1))

    choices = [
        (side, place, way)
        for side, each in enumerate((first, second))
        for place, ways in enumerate(each)
        if len(ways) > 1
        for way in ways
    ]
    best, improved = distance(), True
    while best and improved:
        improved = False
        for side, place, way in choices:
            before, chosen[side][place] = chosen[side][place], way
            if (found := distance()) < best:
                best, improved = found, True
            else:
                chosen[side][place] = before
    return joined(0), joined(1)
