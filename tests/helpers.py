import itertools
import json
import random
import subprocess
import sysconfig
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from rapidfuzz.distance import Levenshtein

from tests.forking import ForkedTrainer
from tests.source_tree import ROOT
from transmodal.cli import main
from transmodal.media import SAMPLE_RATE, write_wav
from transmodal.voices import load_voice

SCRIPTS = Path(sysconfig.get_path("scripts"))
COLOURS = {
    "en": ["red", "blue", "green", "yellow", "white", "black"],
    "ko": ["빨강", "파랑", "초록", "노랑", "하양", "검정"],
    "es": ["rojo", "azul", "verde", "amarillo", "blanco", "negro"],
}
LEARNING = [
    "codebook.size=80",
    "codebook.max_frames=20000",
    "translator.model={width: 64, hidden: 128, decoder_layers: 2}",
    "translator.training={updates: 700, batch_size: 16, save_every: 350}",
    "vocoder.model={width: 64, unit_layers: 2, frame_layers: 2}",
    "vocoder.training={updates: 400, batch_size: 8, save_every: 200}",
]


def speak(text, voice="en-us"):
    return load_voice(f"espeak:{voice}").speak(text)


def write_colour_pairs(folder, source, target):
    phrases = list(itertools.permutations(range(6), 3))
    random.Random(0).shuffle(phrases)
    rows = ["id\tsplit\tsrc_lang\tsrc_audio\tsrc_text\ttgt_lang\ttgt_audio\ttgt_text"]
    for index, phrase in enumerate(phrases):
        cells = [f"p{index:03}", "test" if index < 16 else "valid" if index < 20 else "train"]
        for language in (source, target):
            text = " ".join(
                COLOURS[language][word] for word in phrase[:: -1 if language == "ko" else 1]
            )
            write_wav(
                folder / language / f"{index}.wav",
                [speak(text, "en-us" if language == "en" else language)],
            )
            cells += [language, f"{language}/{index}.wav", text]
        rows.append("\t".join(cells))
    (folder / "pairs.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    return folder / "pairs.tsv"


def encode(path, samples, codec, rate, layout="mono", picture_seconds=0):
    planes = np.tile(soxr.resample(samples, SAMPLE_RATE, rate), (1 + (layout == "stereo"), 1))
    if codec == "libmp3lame":  # PyAV 19's own MP3 encoder fails at random.
        soundfile.write(path, planes.T, rate)
        return path
    with av.open(str(path), "w") as container:
        sound = container.add_stream(codec, rate, layout=layout)
        if picture_seconds:
            video = container.add_stream("mpeg4", 10, width=32, height=32)
            for _ in range(10 * picture_seconds):
                container.mux(
                    video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8)))
                )
            container.mux(video.encode())
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(sound.encode(frame) + sound.encode())
    return path


def cli(capsys, *words):
    """The exit status, standard output and the lines of standard error."""
    capsys.readouterr()
    status = main([str(word) for word in words])
    printed = capsys.readouterr()
    return (
        status,
        printed.out,
        [line for line in printed.err.splitlines() if line.startswith("transmodal:")],
    )


def results_of(exp):
    return json.loads((exp / "results.json").read_text())


def nearest(units, candidates):
    return int(np.argmin([Levenshtein.distance(units, each) for each in candidates]))


def fairseq(command, *words):
    line = [SCRIPTS / f"fairseq-{command}", "--user-dir", ROOT / "plugins", *words]
    if command == "train":
        with ForkedTrainer(["fairseq-train", *map(str, line[1:])]) as trainer:
            printed = trainer.stdout.read()
        return subprocess.CompletedProcess(line, trainer.returncode, printed)
    return subprocess.run(
        line, cwd=ROOT, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def takes_an_update(command, folder):
    briefly = ["--max-update", 1, "--batch-size", 2, "--no-save", "--disable-validation"]
    done = fairseq("train", *command[1:], *briefly, "--save-dir", folder)
    assert done.returncode == 0 and "num_updates: 1 >= max_update: 1" in done.stdout, done.stdout
