"""Common runs of units, found by SentencePiece, which make sequences shorter."""

import io
from collections.abc import Iterable, Sequence

_FIRST_CHARACTER = 0xF0000  # A private plane, with room for every unit.
LONGEST_PIECE = 8

Pieces = tuple[tuple[int, ...], ...]


def learn_pieces(sentences: Iterable[Sequence[int]], count: int) -> Pieces:
    """Up to `count` runs of two or more units, by byte-pair encoding."""
    import sentencepiece

    texts = ["".join(chr(_FIRST_CHARACTER + unit) for unit in units) for units in sentences]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=(model := io.BytesIO()),
        model_type="bpe",
        vocab_size=1 + len(set().union(*texts)) + count,
        hard_vocab_limit=False,
        character_coverage=1.0,
        max_sentencepiece_length=LONGEST_PIECE,
        max_sentence_length=1 << 16,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        split_by_unicode_script=False,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
    )
    learned = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = map(learned.id_to_piece, range(1, len(learned)))
    return tuple(tuple(ord(each) - _FIRST_CHARACTER for each in p) for p in pieces if len(p) > 1)
