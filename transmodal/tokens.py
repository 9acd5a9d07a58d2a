"""The numbered symbols that a network writes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import read_text

BLANK, UNKNOWN = 0, 1
SPACE = "\N{LOWER ONE EIGHTH BLOCK}"  # As SentencePiece writes it.


class Tokens:
    """Blank is 0, unknown is 1, then `symbols`; the last ID both starts and ends a sentence."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.symbols = list(symbols)
        self.names = ["<blank>", "<unk>", *symbols, "<eos>"]
        self.end = len(self.names) - 1
        self._ids = {symbol: index for index, symbol in enumerate(symbols, UNKNOWN + 1)}

    @classmethod
    def of_characters(cls, texts: Iterable[str]) -> Tokens:
        return cls(sorted({each for text in texts for each in text.replace(" ", SPACE)}))

    @classmethod
    def read_units(cls, path: Path) -> Tokens:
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
