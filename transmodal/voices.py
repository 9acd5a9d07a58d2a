"""Text-to-speech voices, named `<engine>:<voice>`, that speak synthetic corpora."""

import base64
import ctypes
import io
import os
import re
import threading
import wave
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from transmodal import hub, registry
from transmodal.errors import InputError
from transmodal.files import read_json
from transmodal.media import SAMPLE_RATE, Waveform, from_pcm, resample
from transmodal.remote import post_json

ENGLISH_VOICE = "piper:en_US-ljspeech-medium"
KOREAN_VOICES = ("espeak:ko+m1", "espeak:ko+m3", "espeak:ko+f2", "espeak:ko+f4")


class Voice(Protocol):
    def speak(self, text: str, pace: float = 1.0) -> Waveform:
        """Return 16 kHz speech; `pace` above 1 is faster. Safe to call from several threads."""


def load_voice(name: str) -> Voice:
    engine, _, voice = name.partition(":")
    loaded: Voice = registry.get("voices", engine)(voice)
    return loaded


class PiperVoice:
    """A voice of rhasspy/piper-voices, such as `en_US-ljspeech-medium`, or a local .onnx file."""

    def __init__(self, voice: str) -> None:
        import onnxruntime
        import piper

        if voice.endswith(".onnx"):
            model, config = Path(voice), Path(f"{voice}.json")
        else:
            remote = "/".join([voice.partition("_")[0], *voice.split("-"), f"{voice}.onnx"])
            model = hub.download("rhasspy/piper-voices", remote)
            config = hub.download("rhasspy/piper-voices", f"{remote}.json")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A sentence per core beats all cores on one sentence.
        self._voice = piper.PiperVoice(
            config=piper.PiperConfig.from_dict(read_json(config)),
            session=onnxruntime.InferenceSession(str(model), options),
        )

    def speak(self, text: str, pace: float = 1.0) -> Waveform:
        import piper

        chunks = self._voice.synthesize(text, piper.SynthesisConfig(length_scale=1 / pace))
        samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
        return resample(0.9 * samples, self._voice.config.sample_rate)


class GoogleVoice:
    """A Google Cloud voice, such as `ko-KR-Standard-A`. It sends the text, with GOOGLE_API_KEY."""

    _MOST_BYTES = 5000

    def __init__(self, voice: str) -> None:
        if not (key := os.environ.get("GOOGLE_API_KEY")):
            raise InputError(f"google:{voice} needs a Cloud Text-to-Speech key in GOOGLE_API_KEY")
        base = os.environ.get("GOOGLE_TTS_ENDPOINT", "https://texttospeech.googleapis.com")
        self._url, self._headers = f"{base}/v1/text:synthesize", {"X-Goog-Api-Key": key}
        self._voice = {"languageCode": "-".join(voice.split("-")[:2]), "name": voice}

    def speak(self, text: str, pace: float = 1.0) -> Waveform:
        if len(text.encode()) > self._MOST_BYTES:
            raise InputError(f"'{text[:30]}...': Google speaks at most {self._MOST_BYTES} bytes")
        form = {"audioEncoding": "LINEAR16", "sampleRateHertz": SAMPLE_RATE, "speakingRate": pace}
        body = {"input": {"text": text}, "voice": self._voice, "audioConfig": form}
        reply = post_json(self._url, body, self._headers)
        with wave.open(io.BytesIO(base64.b64decode(reply["audioContent"]))) as sound:
            return from_pcm(np.frombuffer(sound.readframes(sound.getnframes()), "<i2"))


class EspeakVoice:
    """An espeak-ng language with an optional variant, such as `ko` or `ko+f2`."""

    _lock = threading.Lock()  # The library keeps one global state.
    _WORDS_PER_MINUTE, _RATE_PARAMETER, _UTF8 = 175, 1, 1

    def __init__(self, voice: str) -> None:
        self._name = voice
        with self._lock:
            self._select()

    def _select(self) -> None:
        if _espeak()[0].espeak_SetVoiceByName(self._name.encode()) != 0:
            raise InputError(f"espeak-ng has no voice '{self._name}'")

    def speak(self, text: str, pace: float = 1.0) -> Waveform:
        blocks: list[bytes] = []

        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
        def collect(address: int, count: int, _events: int) -> int:
            if count > 0:
                blocks.append(ctypes.string_at(address, 2 * count))
            return 0

        with self._lock:
            library, rate = _espeak()
            self._select()
            speed = round(self._WORDS_PER_MINUTE * pace)
            library.espeak_SetParameter(self._RATE_PARAMETER, speed, 0)
            library.espeak_SetSynthCallback(collect)
            data = text.encode() + b"\0"
            library.espeak_Synth(data, ctypes.c_size_t(len(data)), 0, 1, 0, self._UTF8, None, None)
        return resample(from_pcm(np.frombuffer(b"".join(blocks), np.int16)), rate)

    def phonemes(self, text: str) -> tuple[str, ...]:
        """IPA symbols, without stress marks or word boundaries."""
        data, clauses = text.encode(), []
        cursor, spaced_ipa = ctypes.c_char_p(data), ord(" ") << 8 | 2
        with self._lock:
            self._select()
            convert = _espeak()[0].espeak_TextToPhonemes
            convert.restype = ctypes.c_char_p
            while cursor.value:
                clauses.append(convert(ctypes.byref(cursor), self._UTF8, spaced_ipa).decode())
        return tuple(re.sub(r"[\u02c8\u02cc]|\(.*?\)", "", " ".join(clauses)).split())


@cache
def _espeak() -> tuple[Any, int]:
    import espeakng_loader

    library = ctypes.CDLL(espeakng_loader.get_library_path())
    synchronous, do_not_exit = 2, 0x8000
    data = espeakng_loader.get_data_path().encode()
    return library, library.espeak_Initialize(synchronous, 0, data, do_not_exit)
