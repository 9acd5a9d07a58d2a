"""The baseline that needs no training: Whisper writes English, and a voice reads it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import tee

import numpy as np

from transmodal.errors import InputError
from transmodal.media import Audio, Waveform, audio_name
from transmodal.pauses import Cutter, Piece
from transmodal.runtime import progress
from transmodal.scoring.normalise import normalise
from transmodal.scoring.recognisers import WhisperRecogniser, transcribe
from transmodal.speech.pairs import language_code
from transmodal.speech.pieces import pause_before, speech_pieces
from transmodal.voices import ENGLISH_VOICE, Voice, load_voice

_WHISPER = "openai/whisper-small"
# Whisper translates better with whole sentences, and hears at most 30 s.
_CUTTER = Cutter(pause_seconds=1.0, max_seconds=29)


@dataclass(frozen=True)
class Sentence:
    pause_before: float
    text: str


class Cascade:
    """`audio` is a path, or mono float samples at 16 kHz. `voice` names a voice of the registry."""

    def __init__(
        self,
        whisper: str = "",
        device: str | None = None,
        precision: str = "fp32",
        beam: int = 1,
        **others: object,
    ) -> None:
        if beam < 1 or precision != "fp32":
            raise InputError("for the cascade, beam must be 1 or more, and precision fp32")
        if refused := [name for name, value in others.items() if value is not False]:
            raise InputError(f"the cascade takes no {refused[0]}")
        self.whisper = whisper or _WHISPER
        self._translator = WhisperRecogniser(self.whisper, "translate", device, beam)

    def translate(
        self, audio: Audio, to: str = "en", source: str | None = None, voice: Audio | None = None
    ) -> Waveform:
        speaker, (sentences,) = self.voice(voice), self.translate_each([audio], to, source)
        if isinstance(sentences, InputError):
            raise sentences
        return np.concatenate(list(self.speech_blocks(sentences, speaker)))

    def translate_each(
        self, audios: Sequence[Audio], to: str = "en", source: str | None = None
    ) -> list[list[Sentence] | InputError]:
        """The English sentences of each recording, or the reason why it has none."""
        self.check_direction(to, source)
        errors: dict[int, InputError] = {}
        sentences: list[list[Sentence]] = [[] for _ in audios]
        for index, piece, text in self.translated_pieces(audios, source, errors):
            sentences[index].append(Sentence(piece.pause_before, text))
        return [errors.get(index) or found for index, found in enumerate(sentences)]

    def translated_pieces(
        self, audios: Sequence[Audio], source: str | None, errors: dict[int, InputError]
    ) -> Iterator[tuple[int, Piece, str]]:
        """Each piece with its recording's place and its English; bad recordings go in `errors`."""
        pieces, ahead = tee(speech_pieces(_CUTTER, audios, errors))
        language = language_code(source) if source else ""
        texts = transcribe(self._translator, (piece.samples for _, piece in ahead), language)
        wordless = set(range(len(audios)))
        for (index, piece), text in progress(zip(pieces, texts, strict=True), "translating"):
            if normalise(text, "en"):
                wordless.discard(index)
                yield index, piece, text
        for index in wordless:
            errors.setdefault(
                index, InputError(f"{audio_name(audios[index])}: no words were heard")
            )

    def check_direction(self, to: str, source: str | None) -> None:
        if language_code(to) != "en":
            raise InputError(f"unknown language '{to}': the cascade translates into en only")
        if not self._translator.knows(language := language_code(source or "ko")):
            raise InputError(f"unknown language '{language}': {self.whisper} does not translate it")

    def voice(self, name: Audio | None) -> Voice:
        if name is not None and (isinstance(name, np.ndarray) or ":" not in str(name)):
            raise InputError(f"the cascade copies no voice; name one, such as {ENGLISH_VOICE}")
        return load_voice(ENGLISH_VOICE if name is None else str(name))

    def speech_blocks(self, sentences: Sequence[Sentence], voice: Voice) -> Iterator[Waveform]:
        for sentence in progress(sentences, "speaking"):
            yield pause_before(sentence.pause_before)
            yield voice.speak(sentence.text)
