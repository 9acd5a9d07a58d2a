"""The one normaliser, applied alike to references and transcripts."""

import re
import unicodedata

VERSION = 1


def normalise(text: str, language: str) -> str:
    """Lower case, numerals as words, no punctuation except apostrophes within words."""
    text = (
        unicodedata.normalize("NFKC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    )
    text = re.sub(
        r"\d{1,3}(?:,\d{3}){1,4}(?!\d)|\d{1,15}", lambda found: _spelled(found[0], language), text
    )
    text = re.sub(r"(?<!\w)'|'(?!\w)", " ", text)
    kept = (each if each == "'" or unicodedata.category(each)[0] in "LMN" else " " for each in text)
    return " ".join("".join(kept).split())


def _spelled(numeral: str, language: str) -> str:
    from num2words import CONVERTER_CLASSES, num2words

    language = language.partition("-")[0]
    if language not in CONVERTER_CLASSES:
        return numeral
    return str(num2words(int(numeral.replace(",", "")), lang=language)).lower()
