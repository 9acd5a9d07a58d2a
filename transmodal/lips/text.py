"""Transcripts as the tokens that a network writes: characters, SentencePiece pieces or phonemes."""

import io
from collections.abc import Iterable
from functools import lru_cache

from transmodal.errors import require
from transmodal.phonemes import pronounce
from transmodal.scoring.normalise import normalise

_UNSPACED = ("ja", "zh")


def separator(language: str) -> str:
    """What stands between the words of a transcript."""
    return "" if language.partition("-")[0] in _UNSPACED else " "


def cleaned(text: str, language: str) -> str:
    return separator(language).join(normalise(text, language).split())


def words_of(text: str, language: str) -> list[str]:
    """A language without spaces has a word for each character."""
    return text.split() if separator(language) else list(text)


@lru_cache(1 << 16)
def phonemes_of(text: str, language: str) -> tuple[str, ...]:
    if language.partition("-")[0] == "zh":
        require("pypinyin", "lips")
        from transmodal.phonemes.mandarin import initials_and_finals

        return initials_and_finals(text)
    return tuple(phoneme for ways in pronounce(text, language) for phoneme in ways[0])


def learn_pieces(texts: Iterable[str], count: int) -> bytes:
    """A unigram SentencePiece model of up to `count` pieces, beside every character."""
    import sentencepiece

    texts = list(texts)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=(model := io.BytesIO()),
        vocab_size=max(count, len(set().union(*texts)) + 2),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    return model.getvalue()
