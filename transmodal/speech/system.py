"""The trained system, as `transmodal.load` returns it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from itertools import groupby
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from transmodal.bundle import Bundle
from transmodal.config import validate
from transmodal.errors import InputError
from transmodal.files import digest, digest_values
from transmodal.media import SAMPLE_RATE, Audio, Waveform, audio_name
from transmodal.nn import int8
from transmodal.nn.packed import has_bfloat16
from transmodal.pauses import Piece
from transmodal.runtime import in_groups, pick_device, progress
from transmodal.speakers.base import HEARD_SAMPLES
from transmodal.speech.network import UnitNetwork
from transmodal.speech.pairs import language_code
from transmodal.speech.parts import Parts
from transmodal.speech.pieces import pause_before, pieces_of, speech_pieces
from transmodal.speech.recording import Segment, SourceVoice, UnitRecording
from transmodal.speech.settings import DecodingSettings
from transmodal.speech.sources import source_frames
from transmodal.speech.translators import translate_all
from transmodal.speech.vocoder import Vocoder
from transmodal.units.quantiser import Quantiser
from transmodal.units.sequences import Integers

logger = logging.getLogger(__name__)

_ENCODED_TOGETHER = 20 * SAMPLE_RATE
_TRANSLATED_TOGETHER = 120 * SAMPLE_RATE
_SPOKEN_TOGETHER = 800  # Units.


def _unless_error(result: UnitRecording | InputError) -> UnitRecording:
    if isinstance(result, InputError):
        raise result
    return result


class SpeechTranslator:
    """`audio` is a path, or mono float samples at 16 kHz. Speech comes back as the latter."""

    def __init__(
        self,
        bundle: Bundle,
        device: str | None = None,
        precision: Literal["int8", "fp32"] = "int8",
        beam: int | None = None,
        source_voice: bool = True,
        iterations: int | None = None,
        guidance: float | None = None,
    ) -> None:
        self._parts = Parts(bundle)
        self.description = self._parts.description
        self.languages = self.description.vocabulary.languages
        self.beam = self.description.beam if beam is None else beam
        if self.beam < 1 or precision not in ("int8", "fp32"):
            raise InputError("beam must be 1 or more, and precision int8 or fp32")
        self.decoding = self._chosen_decoding(iterations=iterations, guidance=guidance)
        self._hears = self.description.translator.source if self.description.translator else "units"
        self._device, self._precision = pick_device(device), precision
        self._profiles = self._parts.tensors("languages")
        # Reordered speech, such as en-sov, is for training: no recording is taken to be it.
        natural = [each for each in self.languages if not each.endswith(("-sov", "-svo"))]
        self._natural = [each for each in natural if f"usage.{each}" in self._profiles] or natural
        self.quantiser: Quantiser = self._parts.quantiser(device, exact=precision == "fp32")
        self._speaker_encoder = self._parts.speaker_encoder().to(self._device)
        self._speaker_fingerprint = digest_values(
            self.description.speaker_encoder, digest(self._parts.speaker)
        )
        self.takes_voices = self._speaker_encoder.width > 0
        self._source_voice = source_voice and self.takes_voices
        if self.description.vocoder_kind:
            _ = self.vocoder  # A damaged one is told before any work is done.

    def _chosen_decoding(self, **options: float | None) -> DecodingSettings:
        given: dict[str, Any] = {name: each for name, each in options.items() if each is not None}
        if not given:
            return self.description.decoding
        if (shape := self._parts.translator_shape()).decoder != "cmlm":
            raise InputError(f"{self._parts.folder}: is no cmlm, so it takes no {min(given)}")
        chosen = validate(DecodingSettings, asdict(self.description.decoding) | given, "")
        if chosen.guidance and not shape.null_share:
            raise InputError(f"{self._parts.folder}: was not trained for guidance")
        return chosen

    @cached_property
    def vocoder(self) -> Vocoder:
        reduced = self._precision != "fp32" and has_bfloat16(self._device)
        return self._parts.vocoder(self._speaker_encoder.width, reduced).to(self._device)

    @cached_property
    def translator(self) -> UnitNetwork:
        translator = self._parts.translator().to(self._device)
        translator.decoding = self.decoding
        if self._precision == "int8" and int8.is_supported(self._device):
            int8.quantise(translator)
        return translator

    def translate(
        self, audio: Audio, to: str, source: str | None = None, voice: Audio | None = None
    ) -> Waveform:
        (translation,) = self.translate_each([audio], to, source)
        return self.speak(_unless_error(translation), voice)

    def resynthesize(self, audio: Audio, voice: Audio | None = None) -> Waveform:
        return self.speak(self.units(audio), voice)

    def units(self, audio: Audio) -> UnitRecording:
        return _unless_error(self.units_of_each([audio])[0])

    def speak(self, recording: UnitRecording, voice: Audio | None = None) -> Waveform:
        self.check_units(recording, "the units")
        return np.concatenate([pause_before(0), *self.speech_blocks(recording, self.voice(voice))])

    def units_of_each(self, audios: Sequence[Audio]) -> list[UnitRecording | InputError]:
        """The units of each recording, or the reason why it has none."""
        return self._listen(audios, self.quantiser.quantise, _ENCODED_TOGETHER)

    def _listen(
        self,
        audios: Sequence[Audio],
        hear: Callable[[list[Waveform]], Iterable[tuple[Integers, Integers | None]]],
        samples_together: int,
        language: str | None = None,
    ) -> list[UnitRecording | InputError]:
        """`hear` gives the units of pieces of speech, and their durations if it knows them."""
        errors: dict[int, InputError] = {}
        segments: list[list[Segment]] = [[] for _ in audios]
        voices: dict[int, SourceVoice] = {}
        pieces = speech_pieces(self.description.cutter, audios, errors)
        if self._source_voice:
            pieces = self._noting_voices(pieces, voices)
        pieces = progress(pieces, "listening")
        for group in in_groups(pieces, lambda each: len(each[1].samples), samples_together):
            heard = hear([piece.samples for _, piece in group])
            for (index, piece), (units, lengths) in zip(group, heard, strict=True):
                durations = None if lengths is None else lengths.tolist()
                if len(units):
                    segments[index].append(Segment(piece.pause_before, units.tolist(), durations))
        return [
            errors.get(index)
            or UnitRecording(
                self._parts.kind,
                language or self._identify(found, self._natural),
                found,
                voices.get(index),
            )
            for index, found in enumerate(segments)
        ]

    def _translate_speech(self, waveforms: list[Waveform], to: str) -> list[tuple[Integers, None]]:
        frames = source_frames(self._hears, self.quantiser, waveforms)
        return [
            (np.array(each), None) for each in translate_all(self.translator, frames, to, self.beam)
        ]

    def _noting_voices(
        self, pieces: Iterable[tuple[int, Piece]], voices: dict[int, SourceVoice]
    ) -> Iterator[tuple[int, Piece]]:
        for index, group in groupby(pieces, lambda each: each[0]):
            start = next(in_groups(group, lambda each: len(each[1].samples), HEARD_SAMPLES))
            vector = self._speaker_encoder.embed(np.concatenate([p.samples for _, p in start]))
            voices[index] = SourceVoice(self._speaker_fingerprint, vector.tolist())
            yield from start
            yield from group  # noqa: B031 - the rest of it.

    def translate_each(
        self, audios: Sequence[Audio], to: str, source: str | None = None
    ) -> list[UnitRecording | InputError]:
        """The translated units of each recording, or the reason why it has none."""
        to, _ = self.check_direction(to, source)
        if self._hears != "units":
            hear = partial(self._translate_speech, to=to)
            return self._listen(audios, hear, _TRANSLATED_TOGETHER, to)
        results = self.units_of_each(audios)
        for audio, result in zip(audios, results, strict=True):
            # Not refused: an unfamiliar voice or microphone can sound like the wrong language.
            guessed = not source and f"usage.{to}" in self._profiles
            if guessed and isinstance(result, UnitRecording) and result.language == to:
                doubt = "is in %s already, or unlike the speech that the model learned from"
                logger.warning(f"%s: {doubt}", audio_name(audio), to)
        readable = [each for each in results if isinstance(each, UnitRecording)]
        translated = iter(self.translate_units(readable, to, source))
        return [each if isinstance(each, InputError) else next(translated) for each in results]

    def translate_units(
        self, recordings: Sequence[UnitRecording], to: str, source: str | None = None
    ) -> list[UnitRecording]:
        """Without `source`, each recording is taken to be in the likeliest other language."""
        to, sources = self.check_direction(to, source)
        if self._hears != "units":
            raise InputError(f"{self._parts.folder}: translates speech, not units")
        sentences = []
        for recording in recordings:
            self.check_units(recording, "the units")
            language = self._identify(recording.segments, sources)
            sentences += [
                torch.tensor(self.description.vocabulary.tokens(each.units, language))
                for each in recording.segments
            ]
        translated = iter(translate_all(self.translator, sentences, to, self.beam))
        return [
            UnitRecording(
                recording.kind,
                to,
                [
                    Segment(each.pause_before, units)
                    for each in recording.segments
                    if (units := next(translated))
                ],
                recording.voice,
            )
            for recording in recordings
        ]

    def speech_blocks(self, recording: UnitRecording, voice: Tensor | None) -> Iterator[Waveform]:
        """The speech and pauses in order."""
        vector = self._default_voice(recording) if voice is None else voice
        for group in in_groups(
            progress(recording.segments, "speaking"), lambda each: len(each.units), _SPOKEN_TOGETHER
        ):
            spoken = self.vocoder.speak([np.array(segment.units) for segment in group], vector)
            for segment, samples in zip(group, spoken, strict=True):
                yield pause_before(segment.pause_before)
                yield samples

    def voice(self, audio: Audio | None) -> Tensor | None:
        """The speaker vector of a recording, as `speech_blocks` takes it."""
        self._parts.vocoder_kind()
        if audio is None:
            return None
        if not self.takes_voices:
            raise InputError(f"{self._parts.folder}: has one voice only, so it takes no other")
        speech = (piece.samples for piece in pieces_of(self.description.cutter, audio))
        start = next(in_groups(speech, len, HEARD_SAMPLES))
        return self._speaker_encoder.embed(np.concatenate(start))

    def _default_voice(self, recording: UnitRecording) -> Tensor:
        """The source speaker's, if the units carry it; else the clearest training voice."""
        source = recording.voice
        if self._source_voice and source and source.encoder == self._speaker_fingerprint:
            return torch.tensor(source.vector)
        if not self.takes_voices:
            return torch.zeros(0)
        if (trained := self._profiles.get(f"voice.{recording.language}")) is None:
            raise InputError(f"{self._parts.folder}: has no training voice; give --voice")
        return trained

    def check_direction(self, to: str, source: str | None) -> tuple[str, list[str]]:
        """The target's code, and the codes that the source may have."""
        self._parts.translator_shape()
        to = language_code(to)
        sources = (
            [language_code(source)] if source else [each for each in self._natural if each != to]
        )
        for language in (to, *sources):
            self.description.vocabulary.tag(language)
        if (spoken := self.description.spoken_language) not in (None, to):
            raise InputError(f"{self._parts.folder}: its vocoder speaks {spoken}, not {to}")
        if (taught := {target for _, target in self.description.directions}) and to not in taught:
            raise InputError(f"{self._parts.folder}: was not trained to translate into {to}")
        if len(sources) > 1 and any(f"usage.{each}" not in self._profiles for each in sources):
            raise InputError(f"{self._parts.folder}: cannot tell languages apart; give --from")
        if sources == [to]:
            raise InputError(f"cannot translate from {to} to {to}; resynthesize does that")
        return to, sources

    def check_units(self, recording: UnitRecording, name: object) -> None:
        self._parts.kind.require_same(recording.kind, name)
        if recording.language not in self.languages:
            raise InputError(f"{name}: unknown language '{recording.language}'")
        voice = recording.voice
        ours = voice and voice.encoder == self._speaker_fingerprint
        if voice and ours and len(voice.vector) != self._speaker_encoder.width:
            raise InputError(f"{name}: the voice must have {self._speaker_encoder.width} numbers")

    def _identify(self, segments: Iterable[Segment], candidates: Sequence[str]) -> str:
        """The language in whose training speech these units are most common."""
        units = [unit for segment in segments for unit in segment.units]
        usage = {each: self._profiles.get(f"usage.{each}") for each in candidates}
        fits = {each: float(row[units].sum()) for each, row in usage.items() if row is not None}
        # An imported model has no statistics, and no use for the answer.
        return max(fits, key=fits.__getitem__, default=candidates[0])
