"""Transcripts as the tokens that a network writes: characters, SentencePiece pieces or phonemes."""

import io
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import read_text
from transmodal.lips import require
from transmodal.phonemes import pronounce
from transmodal.scoring.normalise import normalise

BLANK, UNKNOWN = 0, 1
SPACE = "\N{LOWER ONE EIGHTH BLOCK}"  # As SentencePiece writes it.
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
        require("pypinyin")
        from transmodal.phonemes.mandarin import initials_and_finals

        return initials_and_finals(text)
    return tuple(phoneme for ways in pronounce(text, language) for phoneme in ways[0])


class Tokens:
    """Blank is 0, unknown is 1, then `symbols`; the last ID both starts and ends a sentence."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.symbols = list(symbols)
        self.names = ["<blank>", "<unk>", *symbols, "<eos>"]
        self.end = len(self.names) - 1
        self._ids = {symbol: index for index, symbol in enumerate(symbols, UNKNOWN + 1)}

    @classmethod
    def of_characters(cls, texts: Iterable[str]) -> "Tokens":
        return cls(sorted({each for text in texts for each in text.replace(" ", SPACE)}))

    @classmethod
    def read_units(cls, path: Path) -> "Tokens":
        """The `token id` lines of auto_avsr and CNVSRC."""
        by_id = {}
        for number, line in enumerate(read_text(path).splitlines(), 1):
            cells = line.split()
            if cells and not (len(cells) == 2 and cells[1].isdecimal()):
                raise InputError(f"{path}: line {number} is not `token id`")
            if cells and cells[0] not in ("<blank>", "<unk>", "<eos>", "<sos/eos>"):
                by_id[int(cells[1])] = cells[0].replace("<space>", SPACE).lower()
        ids = range(UNKNOWN + 1, UNKNOWN + 1 + len(by_id))
        if not by_id or by_id.keys() != set(ids):
            raise InputError(f"{path}: its IDs must run from 2 without a gap, after `<unk> 1`")
        return cls([by_id[each] for each in ids])

    def __len__(self) -> int:
        return len(self.names)

    def ids(self, symbols: Iterable[str]) -> list[int]:
        return [self._ids.get(SPACE if each == " " else each, UNKNOWN) for each in symbols]

    def spelling(self, token: int) -> str:
        return self.names[token].replace(SPACE, " ") if UNKNOWN < token < self.end else ""

    def text(self, ids: Iterable[int]) -> str:
        return " ".join("".join(map(self.spelling, ids)).split())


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
