"""An experiment's `tokens/` folder: how its transcripts are turned into IDs."""

from collections.abc import Sequence
from pathlib import Path

from transmodal.files import atomic_folder, read_json, write_json
from transmodal.lips.text import learn_pieces, phonemes_of
from transmodal.runtime import progress
from transmodal.tokens import Tokens

_TOKENS_FILE, _PIECES_FILE = "tokens.json", "pieces.model"


def write_spelling(
    folder: Path, texts: Sequence[str], language: str, pieces: int, with_phonemes: bool
) -> None:
    """With no `pieces`, the tokens are characters."""
    import sentencepiece

    with atomic_folder(folder) as partial:
        symbols = Tokens.of_characters(texts).symbols
        if pieces:
            (partial / _PIECES_FILE).write_bytes(model := learn_pieces(texts, pieces))
            learned = sentencepiece.SentencePieceProcessor(model_proto=model)
            symbols = [learned.id_to_piece(index) for index in range(1, len(learned))]
        pronounced = progress(texts if with_phonemes else [], "pronouncing")
        phonemes = sorted({each for text in pronounced for each in phonemes_of(text, language)})
        stored = {"language": language, "tokens": symbols, "phonemes": phonemes}
        write_json(partial / _TOKENS_FILE, stored)


class Spelling:
    def __init__(self, folder: Path) -> None:
        import sentencepiece

        stored = read_json(folder / _TOKENS_FILE)
        self.language: str = stored["language"]
        self.tokens, self.phonemes = Tokens(stored["tokens"]), Tokens(stored["phonemes"])
        self._pieces = None
        if (folder / _PIECES_FILE).exists():
            self._pieces = sentencepiece.SentencePieceProcessor(str(folder / _PIECES_FILE))

    def token_ids(self, text: str) -> list[int]:
        return self.tokens.ids(
            text if self._pieces is None else self._pieces.encode_as_pieces(text)
        )

    def phoneme_ids(self, text: str) -> list[int]:
        known = self.phonemes.symbols and text
        return self.phonemes.ids(phonemes_of(text, self.language)) if known else []
