"""Giving written pairs their speech."""

import random
from collections.abc import Iterable
from pathlib import Path

from transmodal.media import write_wav
from transmodal.runtime import in_threads, progress
from transmodal.speech.pairs import Pair, Side
from transmodal.voices import load_voice


def speak_pairs(pairs: Iterable[Pair], folder: Path, jobs: int) -> None:
    """Write each side's missing `audio` below `folder`, in the voice that its `speaker` names."""
    sides = {side.audio: side for pair in pairs for side in (pair.source, pair.target)}
    unspoken = [side for side in sides.values() if not (folder / side.audio).exists()]
    voices = {name: load_voice(name) for name in {side.speaker for side in unspoken}}

    def speak(side: Side) -> None:
        # espeak-ng repeats itself exactly, so its pace has to vary instead.
        varied = side.speaker.startswith("espeak:")
        pace = random.Random(side.audio).uniform(0.9, 1.15) if varied else 1.0
        write_wav(folder / side.audio, [voices[side.speaker].speak(side.text, pace)])

    for _ in progress(in_threads(speak, unspoken, 2 * jobs), "speaking", len(unspoken)):
        pass
