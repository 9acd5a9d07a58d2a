"""Taking recordings apart at their pauses, and putting the pauses back."""

from collections.abc import Iterator, Sequence

import numpy as np

from transmodal.errors import InputError
from transmodal.media import SAMPLE_RATE, Audio, Waveform, audio_blocks, audio_name
from transmodal.pauses import Cutter, Piece

_LONGEST_PAUSE_SECONDS = 2.0


def pieces_of(cutter: Cutter, audio: Audio) -> Iterator[Piece]:
    silent = True
    for piece in cutter.pieces(audio_blocks(audio)):
        silent = False
        yield piece
    if silent:
        raise InputError(f"{audio_name(audio)}: is silent: no speech was found")


def speech_pieces(
    cutter: Cutter, audios: Sequence[Audio], errors: dict[int, InputError]
) -> Iterator[tuple[int, Piece]]:
    """Each piece with its recording's place. One that fails, even late, goes in `errors`."""
    for index, audio in enumerate(audios):
        try:
            yield from ((index, piece) for piece in pieces_of(cutter, audio))
        except InputError as error:
            errors[index] = error


def pause_before(seconds: float) -> Waveform:
    return np.zeros(round(min(seconds, _LONGEST_PAUSE_SECONDS) * SAMPLE_RATE), np.float32)
