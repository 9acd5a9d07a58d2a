"""Speech recognisers, named `<kind>:<model>`, that turn output speech into text to score."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import torch

from transmodal import hub, registry
from transmodal.errors import InputError, NoSamplesError
from transmodal.media import SAMPLE_RATE, Waveform, read_audio
from transmodal.nn.wav2vec import speed_up
from transmodal.pauses import Cutter, trim
from transmodal.runtime import in_groups, on_each_core, pick_device, progress

_WINDOW_SECONDS = 30
_FILES_TOGETHER = 16


class Recogniser(Protocol):
    """Registered in `transmodal.recognisers` and built as `cls(model)`."""

    def knows(self, language: str) -> bool:
        """False if it is certain not to read the language."""

    def transcribe(self, waveforms: Sequence[Waveform], language: str) -> list[str]:
        """The text of each waveform, none of which is longer than 30 s."""


def load_recogniser(name: str) -> Recogniser:
    kind, _, model = name.partition(":")
    recogniser_class = registry.get("recognisers", kind)
    if not model:
        raise InputError(f"{name}: name a recogniser as KIND:MODEL")
    recogniser: Recogniser = recogniser_class(model)
    return recogniser


def transcribe(
    recogniser: Recogniser, waveforms: Iterable[Waveform], language: str
) -> Iterator[str]:
    """Speech of any length. Silence gives no text, where a recogniser might invent some."""
    for group in in_groups(map(_windows, waveforms), lambda _: 1, _FILES_TOGETHER):
        windows = [window for each in group for window in each]
        texts = iter(recogniser.transcribe(windows, language.partition("-")[0]) if windows else [])
        yield from (" ".join(word for _ in each for word in next(texts).split()) for each in group)


def transcribe_files(recogniser: Recogniser, paths: Sequence[Path], language: str) -> list[str]:
    return list(
        progress(transcribe(recogniser, map(_samples, paths), language), "transcribing", len(paths))
    )


def _samples(path: Path) -> Waveform:
    try:
        return read_audio(path)
    except NoSamplesError:
        return torch.zeros(0).numpy()


def _windows(samples: Waveform) -> list[Waveform]:
    if len(samples) > _WINDOW_SECONDS * SAMPLE_RATE:
        return [piece.samples for piece in Cutter(2, _WINDOW_SECONDS - 1).pieces([samples])]
    return [] if trim(samples) is None else [samples]


class CtcRecogniser:
    """wav2vec2 and its kin, decoded greedily with no language model."""

    def __init__(self, model: str) -> None:
        from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

        self._network = hub.pretrained(AutoModelForCTC, model, dtype=torch.float32).to(
            pick_device()
        )
        speed_up(self._network.base_model)
        self._extractor = hub.pretrained(AutoFeatureExtractor, model)
        self._tokeniser = hub.pretrained(AutoTokenizer, model)

    def knows(self, language: str) -> bool:
        return True

    def transcribe(self, waveforms: Sequence[Waveform], language: str) -> list[str]:
        # One at a time: base models normalise over time, so padding would change their output.
        return [self._tokeniser.decode(tokens) for tokens in on_each_core(self._tokens, waveforms)]

    @torch.inference_mode()
    def _tokens(self, samples: Waveform) -> list[int]:
        inputs = self._extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
        return list(
            self._network(**inputs.to(self._network.device)).logits[0].argmax(dim=1).tolist()
        )


class WhisperRecogniser:
    """Whisper. Its `task` may be `translate`, into English; an empty language is detected."""

    def __init__(
        self, model: str, task: str = "transcribe", device: str | None = None, beam: int = 1
    ) -> None:
        from transformers import WhisperForConditionalGeneration, WhisperProcessor

        self._network = hub.pretrained(
            WhisperForConditionalGeneration, model, dtype=torch.float32
        ).to(pick_device(device))
        self._processor = hub.pretrained(WhisperProcessor, model)
        self._settings = self._network.generation_config
        self._task, self._beam = task, beam
        if task == "transcribe":
            self._suppress_numerals()

    def _suppress_numerals(self) -> None:
        """Written "14" could be one word spoken, or two."""
        tokeniser = self._processor.tokenizer
        numerals = [
            index
            for token, index in tokeniser.get_vocab().items()
            if index < tokeniser.eos_token_id and any(digit in token for digit in "0123456789")
        ]
        self._settings.suppress_tokens = sorted({*self._settings.suppress_tokens, *numerals})

    def knows(self, language: str) -> bool:
        codes = self._settings.lang_to_id if self._settings.is_multilingual else ["<|en|>"]
        return f"<|{language.partition('-')[0]}|>" in codes

    @torch.inference_mode()
    def transcribe(self, waveforms: Sequence[Waveform], language: str) -> list[str]:
        from transformers.modeling_outputs import BaseModelOutput

        if language and not self.knows(language):
            raise InputError(f"unknown language '{language}': this Whisper model does not read it")
        inputs = self._processor(list(waveforms), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        prompt = (
            {"language": language or None, "task": self._task}
            if self._settings.is_multilingual
            else {}
        )
        # More than anyone can say in the time; it only shortens a loop.
        most = min(440, 20 + 15 * max(map(len, waveforms)) // SAMPLE_RATE)
        # A whole batch of 30 s windows would not fit the CPU's caches.
        states = torch.cat(on_each_core(self._encode, inputs.input_features.split(1)))
        tokens = self._network.generate(
            encoder_outputs=BaseModelOutput(states),
            max_new_tokens=most,
            num_beams=self._beam,
            **prompt,
        )
        return list(self._processor.batch_decode(tokens, skip_special_tokens=True))

    @torch.inference_mode()
    def _encode(self, features: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self._network.model.encoder(features.to(self._network.device))[0]
        return states
