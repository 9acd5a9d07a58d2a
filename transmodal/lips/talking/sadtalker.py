"""A talking face from the user's own SadTalker install, driven through its command line."""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.lips.mouths import read_mouths
from transmodal.lips.settings import CROP
from transmodal.lips.store import MouthCorpus
from transmodal.lips.talking import Script
from transmodal.media import SAMPLE_RATE, write_wav
from transmodal.pictures import FRAME_RATE, Pixels, stream_frames

_LENGTH_SLACK_SECONDS = 0.3


class SadTalker:
    @dataclass
    class Options(Settings):
        folder: str  # It holds inference.py.
        python: str  # Of SadTalker's own environment.
        checkpoints: str = "checkpoints"  # Absolute, or below `folder`.
        portraits: str = ""  # A folder of `<speaker>.png`; by default a frame of the clip is used.
        arguments: list[str] = field(default_factory=lambda: ["--still"])
        timeout: float = 1800  # Seconds for one clip.

    def __init__(self, options: Options) -> None:
        self._options, self._folder = options, Path(options.folder).expanduser().absolute()
        if not (self._folder / "inference.py").is_file():
            raise InputError(f"{options.folder}: not SadTalker: it has no inference.py")
        if (python := shutil.which(Path(options.python).expanduser())) is None:
            raise InputError(f"{options.python}: no such program; name SadTalker's Python")
        self._python = Path(python).absolute()

    def study(self, corpus: MouthCorpus) -> None:
        self._corpus = corpus

    def animate(self, script: Script, rng: np.random.Generator) -> Pixels:
        # Its own folder, with plain names: SadTalker names results by the second, and gives
        # paths to a shell.
        with tempfile.TemporaryDirectory() as name:
            job, speech = Path(name), script.speech()
            write_wav(job / "speech.wav", [speech])
            self._portrait(script.item, rng).save(job / "face.png")
            source = f"SadTalker, given {self._corpus.clips[script.item].id}"
            last_words = self._run(job, source)
            if not (videos := sorted((job / "result").glob("*.mp4"))):
                # That is how it ends when it finds no face.
                raise InputError(f"{source}: wrote no video ({last_words})")
            try:
                mouths = read_mouths(videos[-1])
            except InputError as error:
                raise InputError(str(error).replace(str(videos[-1]), source)) from error
        if abs(len(mouths) / FRAME_RATE - len(speech) / SAMPLE_RATE) > _LENGTH_SLACK_SECONDS:
            raise InputError(f"{source}: its video is not as long as the speech")
        return mouths

    def _portrait(self, item: int, rng: np.random.Generator) -> Image.Image:
        clip = self._corpus.clips[item]
        if self._options.portraits:
            path = Path(self._options.portraits, f"{clip.speaker}.png")
            with suppress(OSError):
                return Image.open(path).convert("RGB")
            raise InputError(f"{path}: missing, or not a picture")
        index = int(rng.integers(self._corpus.lengths[item]))
        frame = next(islice(stream_frames(Path(clip.video), colour=True), index, None))
        if frame.shape[:2] == (CROP, CROP):
            raise InputError(f"{clip.video}: shows only a mouth, so SadTalker needs `portraits`")
        return Image.fromarray(frame)

    def _run(self, job: Path, source: str) -> str:
        """Return the last line that it printed."""
        places = {
            "--driven_audio": job / "speech.wav",
            "--source_image": job / "face.png",
            "--result_dir": job / "result",
            "--checkpoint_dir": self._folder / self._options.checkpoints,
        }
        options = [str(word) for pair in places.items() for word in pair]
        try:
            done = subprocess.run(
                [str(self._python), "inference.py", *options, *self._options.arguments],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=self._options.timeout,
                errors="replace",
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{source}: did not end in {self._options.timeout:g} s") from None
        last_words = (done.stdout.strip().splitlines() or ["it printed nothing"])[-1][:200]
        if done.returncode:
            raise InputError(f"{source}: failed with status {done.returncode} ({last_words})")
        return last_words
