"""Translating the test pairs through the bundle, exactly as `transmodal translate` would."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from transmodal.bundle import Bundle
from transmodal.errors import InputError
from transmodal.files import atomic_folder
from transmodal.manifest import read_manifest, write_manifest
from transmodal.media import Waveform, write_wav
from transmodal.runtime import in_groups, progress
from transmodal.speech.audio_corpus import AudioCorpus, Link
from transmodal.speech.recording import UnitRecording
from transmodal.speech.system import SpeechTranslator

_PAIRS_TOGETHER = 128


@dataclass(frozen=True)
class Output:
    name: str  # The pair's id, as a file name.
    link: Link
    units: list[int]


def direction_folder(folder: Path, direction: tuple[str, str]) -> Path:
    return folder / "_".join(direction)


def decoded_directions(audio: AudioCorpus, folder: Path) -> list[tuple[str, str]]:
    return [each for each in audio.directions("test") if direction_folder(folder, each).exists()]


def versions(direction: tuple[str, str]) -> list[str]:
    """The output, then its ceilings."""
    ceilings = ["resynthesis", "reference"]
    return ceilings if direction[0] == direction[1] else ["translation", *ceilings]


def read_outputs(folder: Path) -> list[Output]:
    return list(read_manifest(folder / "outputs.jsonl", Output))


def decode(model: Path, audio: AudioCorpus, folder: Path) -> None:
    """Write `<source>_<target>/{source,translation,resynthesis,reference}/<id>.wav`."""
    system = SpeechTranslator(Bundle.open(model))
    taught = {target for _, target in system.description.directions}
    for direction, links in audio.directions("test").items():
        is_wanted = not taught or direction[1] in taught
        if is_wanted and not direction_folder(folder, direction).exists():
            with atomic_folder(direction_folder(folder, direction)) as partial:
                groups = in_groups(
                    progress(links, " -> ".join(direction)), lambda _: 1, _PAIRS_TOGETHER
                )
                outputs = (
                    each
                    for group in groups
                    for each in _decode_group(system, audio, group, direction, partial)
                )
                write_manifest(partial / "outputs.jsonl", outputs)


def _decode_group(
    system: SpeechTranslator,
    audio: AudioCorpus,
    links: list[Link],
    direction: tuple[str, str],
    folder: Path,
) -> list[Output]:
    source, target = direction
    references = [audio.waveform(link.target) for link in links]
    heard = {"reference": references}
    spoken = {"resynthesis": _recordings(system, system.units_of_each(references), target)}
    if source != target:
        heard["source"] = [audio.waveform(link.source) for link in links]
        found = system.translate_each(heard["source"], target, source)
        spoken["translation"] = _recordings(system, found, target)
    outputs = []
    for index, link in enumerate(links):
        name = re.sub(r"[^\w-]", lambda found: f"%{ord(found[0]):02X}", link.id)
        for version, waveforms in heard.items():
            write_wav(folder / version / f"{name}.wav", [waveforms[index]])
        for version, recordings in spoken.items():
            write_wav(folder / version / f"{name}.wav", [_speech(system, recordings[index])])
        outputs.append(Output(name, link, spoken[versions(direction)[0]][index].units()))
    return outputs


def _recordings(
    system: SpeechTranslator, results: list[UnitRecording | InputError], language: str
) -> list[UnitRecording]:
    """A recording in which the system finds no speech gets no units, and so counts against it."""
    nothing = UnitRecording(system.quantiser.kind, language, [])
    return [
        replace(found, language=language) if isinstance(found, UnitRecording) else nothing
        for found in results
    ]


def _speech(system: SpeechTranslator, recording: UnitRecording) -> Waveform:
    return system.speak(recording) if recording.segments else np.zeros(1, np.float32)
