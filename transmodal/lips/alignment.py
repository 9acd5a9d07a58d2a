"""Where each word lies in a clip that came without alignments, by a reader's own CTC."""

from itertools import pairwise

import torch

from transmodal.lips.network import LipNetwork
from transmodal.lips.search import device_of
from transmodal.lips.spelling import Spelling
from transmodal.lips.store import Word
from transmodal.lips.text import words_of
from transmodal.nn.ctc_search import forced_alignment
from transmodal.pictures import Pixels

_EDGE_FRAMES = 4  # A word reaches beyond the frames at which CTC writes it.


@torch.inference_mode()
def align_words(network: LipNetwork, spelling: Spelling, mouths: Pixels, text: str) -> list[Word]:
    """Empty if the clip is too short for its text."""
    states = network.encode(torch.from_numpy(mouths).to(device_of(network)))
    tokens = spelling.token_ids(text)
    spans = forced_alignment(network.characters.ctc(states).log_softmax(dim=1), tokens)
    if not spans:
        return []
    of_characters = [
        span
        for token, span in zip(tokens, spans, strict=True)
        for _ in spelling.tokens.spelling(token).replace(" ", "")
    ]
    words, extents, at = words_of(text, spelling.language), [], 0
    for word in words:
        extents.append((of_characters[at][0], of_characters[at + len(word) - 1][1] + 1))
        at += len(word)
    edges = [
        max(0, extents[0][0] - _EDGE_FRAMES),
        *((earlier[1] + later[0]) // 2 for earlier, later in pairwise(extents)),
        min(len(mouths), extents[-1][1] + _EDGE_FRAMES),
    ]
    return [Word(*span, word) for span, word in zip(pairwise(edges), words, strict=True)]
