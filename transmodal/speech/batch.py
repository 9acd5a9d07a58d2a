"""Many files at once. A bad one is reported and skipped; nothing is overwritten unasked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from transmodal.errors import InputError
from transmodal.media import Audio, write_wav
from transmodal.outputs import plan_outputs
from transmodal.runtime import in_groups
from transmodal.speech.cascade import Cascade
from transmodal.speech.recording import UnitRecording
from transmodal.speech.system import SpeechTranslator

_FILES_TOGETHER = 128

Outcome = Path | InputError
Reader = Callable[[Sequence[Path]], Sequence[Any]]  # For each, what to write or an InputError.
Writer = Callable[[Any, Path], None]


def _load_units(system: SpeechTranslator, path: Path) -> UnitRecording | InputError:
    try:
        recording = UnitRecording.load(path)
        system.check_units(recording, path)
    except InputError as error:
        return error
    return recording


@dataclass(frozen=True)
class Batch:
    """Each method yields, for every input in order, the file written or the reason for none."""

    system: SpeechTranslator | Cascade
    inputs: Sequence[Path]
    out_dir: Path
    overwrite: bool = False

    def translate(
        self, to: str, source: str | None = None, voice: Audio | None = None
    ) -> Iterator[Outcome]:
        self.system.check_direction(to, source)
        read = partial(self.system.translate_each, to=to, source=source)
        return self._run(read, self._speaker(voice), ".wav")

    def resynthesize(self, voice: Audio | None = None) -> Iterator[Outcome]:
        return self._run(self._with_units().units_of_each, self._speaker(voice), ".wav")

    def units(self) -> Iterator[Outcome]:
        return self._run(self._with_units().units_of_each, UnitRecording.save, ".json")

    def speak(self, voice: Audio | None = None) -> Iterator[Outcome]:
        load = partial(_load_units, self._with_units())
        return self._run(lambda paths: list(map(load, paths)), self._speaker(voice), ".wav")

    def _with_units(self) -> SpeechTranslator:
        if not isinstance(self.system, SpeechTranslator):
            raise InputError("the cascade has no units; it only translates")
        return self.system

    def _speaker(self, voice: Audio | None) -> Writer:
        chosen: Any = self.system.voice(voice)
        return lambda result, path: write_wav(path, self.system.speech_blocks(result, chosen))

    def _run(self, read: Reader, write: Writer, suffix: str) -> Iterator[Outcome]:
        self.out_dir.mkdir(parents=True, exist_ok=True)
        planned = plan_outputs(self.inputs, self.out_dir, suffix, self.overwrite)
        for group in in_groups(planned, lambda _: 1, _FILES_TOGETHER):
            results = iter(read([path for path, output in group if isinstance(output, Path)]))
            for _, output in group:
                result = output if isinstance(output, InputError) else next(results)
                if isinstance(result, InputError):
                    yield result
                elif isinstance(output, Path):
                    write(result, output)
                    yield output
