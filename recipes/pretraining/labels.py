"""The files that fairseq's task `hubert_pretraining` reads."""

from collections import Counter
from pathlib import Path

import numpy as np

from transmodal.files import atomic_file, write_text
from transmodal.media import SAMPLE_RATE, write_wav
from transmodal.runtime import in_groups, progress
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.units.quantiser import Quantiser

_SPLITS = ("train", "valid")


def write_waves(audio: AudioCorpus, folder: Path) -> None:
    """A WAV file for each recording, and `<split>.tsv` listing them."""
    for split in _SPLITS:
        rows = [str(folder.resolve())]
        for utterance in progress(audio.select(split), split):
            name = f"{utterance // 1000}/{utterance}.wav"
            if not (folder / name).exists():
                write_wav(folder / name, [audio.waveform(utterance)])
            rows.append(f"{name}\t{round(audio.seconds(utterance) * SAMPLE_RATE)}")
        write_text(folder / f"{split}.tsv", "\n".join(rows) + "\n")


def write_labels(audio: AudioCorpus, quantiser: Quantiser, folder: Path) -> None:
    """`<split>.km`, a line of frame labels for each row of the list, and their dictionary."""
    for split in _SPLITS:
        if not (path := folder / f"{split}.km").exists():
            waveforms = map(audio.waveform, progress(audio.select(split), f"labelling {split}"))
            with atomic_file(path) as partial, partial.open("w") as file:
                for group in in_groups(waveforms, len, 120 * SAMPLE_RATE):
                    for units, durations in quantiser.quantise(group):
                        print(*np.repeat(units, durations), file=file)
    write_text(folder / "dict.km.txt", "".join(f"{n} 1\n" for n in range(quantiser.kind.count)))


def commonest_share(labels: Path) -> float:
    """The accuracy, in percent, of always guessing the most frequent label."""
    counts = Counter(labels.read_text().split())
    return 100 * max(counts.values()) / counts.total()
