"""Voice conversion: test recordings spoken in other speakers' voices, and judged by an outsider."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from transmodal.bundle import Bundle
from transmodal.files import atomic_folder
from transmodal.manifest import read_manifest, write_manifest
from transmodal.media import SAMPLE_RATE, Waveform, read_audio, write_wav
from transmodal.runtime import in_groups, progress
from transmodal.scoring.speaker import Supervectors, cosine
from transmodal.speakers import load_speaker_encoder
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.speech.recording import UnitRecording
from transmodal.speech.system import SpeechTranslator

FOLDER = "converted"
_SOURCES, _VOICES_EACH, _ENROLLED = 50, 4, 8
_BACKGROUND_SAMPLES = 1200 * SAMPLE_RATE


@dataclass(frozen=True)
class Trial:
    source: int  # Places in the list of utterances.
    voice: int

    def path(self, folder: Path) -> Path:
        return folder / f"{self.source}_as_{self.voice}.wav"


@dataclass(frozen=True)
class Verdict:
    language: str
    matched: bool  # The conversion is nearer the wanted speaker than the source speaker.
    judge_wrong: bool  # So is the real source recording.


def _recordings(audio: AudioCorpus) -> dict[tuple[str, str], list[int]]:
    """Of each named speaker with at least two: one to use, and others for the judge to know."""
    groups = defaultdict(list)
    for split in ("train", "valid", "test"):
        for index in audio.select(split):
            groups[audio.utterances[index].language, audio.utterances[index].speaker].append(index)
    return {name: group for name, group in groups.items() if name[1] and len(group) > 1}


def _trials(audio: AudioCorpus) -> Iterator[list[Trial]]:
    """The voices are those of the test set, so unseen ones where its speakers are unseen."""
    recordings, rng = _recordings(audio), np.random.default_rng(0)
    speakers = {
        index: name
        for index in audio.select("test")
        if (name := (audio.utterances[index].language, audio.utterances[index].speaker))
        in recordings
    }
    everyone = sorted(set(speakers.values()))
    others = {own: [n for n in everyone if n[0] == own[0] and n != own] for own in everyone}
    sources = [index for index, own in speakers.items() if others[own]]
    for source in sorted(rng.permutation(sources)[:_SOURCES].tolist()):
        choices = others[speakers[source]]
        wanted = (choices[place] for place in rng.permutation(len(choices))[:_VOICES_EACH])
        yield [Trial(source, int(rng.choice(recordings[name]))) for name in wanted]


def convert(model: Path, audio: AudioCorpus, folder: Path) -> None:
    if folder.exists():
        return
    system, done = SpeechTranslator(Bundle.open(model)), []
    with atomic_folder(folder) as partial:
        for trials in progress(_trials(audio) if system.takes_voices else (), "converting"):
            (units,) = system.units_of_each([audio.waveform(trials[0].source)])
            if not isinstance(units, UnitRecording):
                continue
            for trial in trials:
                write_wav(trial.path(partial), [system.speak(units, audio.waveform(trial.voice))])
                done.append(trial)
        write_manifest(partial / "trials.jsonl", done)


def read_trials(folder: Path) -> list[Trial]:
    return list(read_manifest(folder / "trials.jsonl", Trial)) if folder.exists() else []


def judge(audio: AudioCorpus, folder: Path, encoder: str) -> Iterator[Verdict]:
    """Each speaker is known by real recordings other than those that the trial used."""
    if not (trials := read_trials(folder)):
        return
    embed: Callable[[Waveform], Any] = (
        load_speaker_encoder(encoder).embed
        if encoder
        else Supervectors(next(in_groups(audio.shuffled_speech(0), len, _BACKGROUND_SAMPLES))).embed
    )
    recordings = _recordings(audio)
    real = cache(lambda index: np.asarray(embed(audio.waveform(index))))

    def speaker(index: int) -> Any:
        group = recordings[audio.utterances[index].language, audio.utterances[index].speaker]
        return np.mean([real(each) for each in group[: _ENROLLED + 1] if each != index], axis=0)

    for trial in progress(trials, "judging voices"):
        source, wanted = speaker(trial.source), speaker(trial.voice)
        heard = np.asarray(embed(read_audio(trial.path(folder)))), real(trial.source)
        nearer = (cosine(each, wanted) > cosine(each, source) for each in heard)
        yield Verdict(audio.utterances[trial.source].language, *nearer)
