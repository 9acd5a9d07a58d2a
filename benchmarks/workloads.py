"""The inputs, commands and Python calls that `all` times."""

import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import joblib
import numpy as np
from inference import joined
from PIL import Image
from sklearn.cluster import MiniBatchKMeans
from speech_peers import fairseq_hubert

import transmodal
from transmodal.lips.clips import read_clips
from transmodal.local.captioned_shapes import CaptionedShapes
from transmodal.local.phrasebook import write_sentences
from transmodal.local.plant import simulate
from transmodal.media import write_wav
from transmodal.running import Run
from transmodal.scoring.files import write_transcripts
from transmodal.voices import load_voice
from transmodal.water.fitting import fit
from transmodal.water.service.database import Database
from transmodal.water.service.messages import Message
from transmodal.water.tables.writing import write_series


@dataclass(frozen=True)
class Case:
    name: str
    size: str
    words: str  # After `transmodal`.
    setup: str = ""
    call: str = ""  # It is run twice, as `turn` 0 and 1.
    until: str = ""  # For a server: see until.py.


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _each(paths: Sequence[Path], method: str) -> tuple[str, str]:
    """The files as arguments, and as a Python call."""
    names = list(map(str, paths))
    return shlex.join(names), f"model.{method}_all({names})"


class Workloads:
    """`times` is 1 for the usual size. Inputs are synthetic, but for the lip clips."""

    def __init__(self, folder: Path, experiments: Path) -> None:
        self.folder, self._experiments = folder, experiments
        self.models: dict[str, str] = {}

    def cases(self, times: int, only: str) -> Iterator[Case]:
        groups = {
            "translate resynthesize units speak run demo": self._speech,
            "teach score": self._texts,
            "import": self._importing,
            "lipread": self._lips,
            "video": self._video,
            "chain": self._chain,
            "water": self._water,
            "list plugin-dir": self._listing,
        }
        for names, group in groups.items():
            if any(re.search(only, name) or name in only for name in names.split()):
                yield from (each for each in group(times) if re.search(only, each.name))

    def _model(self, recipe: str) -> tuple[str, str]:
        """As an argument, and as Python that loads it. Without a `mini` one, `tiny` is trained."""
        model, self.models[recipe] = self._experiments / recipe / "mini" / "model", "mini"
        if not model.exists():
            with redirect_stdout(sys.stderr):
                model = Run(recipe, exp=self.folder / recipe, config="tiny").start() / "model"
            self.models[recipe] = "tiny"
        return f"--model {shlex.quote(str(model))}", f"model = transmodal.load({str(model)!r})"

    def _spoken(self, name: str, voice: str, texts: Sequence[str]) -> list[Path]:
        paths = [self.folder / name / f"{index}.wav" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            write_wav(path, [load_voice(voice).speak(text)])
        return paths

    def _speech(self, times: int) -> Iterator[Case]:
        model, load = self._model("phrases/s2st")
        sentences = [each.ko for each in write_sentences(100, seed=77)]
        joined(self._spoken("ko", "espeak:ko", sentences), 30 * times, self.folder / "in.wav")
        folder, size = shlex.split(model)[1], f"{30 * times} s of speech"
        transmodal.load(folder).units(self.folder / "in.wav").save(self.folder / "in.json")
        read = "\nfrom transmodal.speech.recording import UnitRecording"
        for name, words, call in (
            ("translate", "in.wav --to en", "translate('in.wav', 'en')"),
            ("resynthesize", "in.wav", "resynthesize('in.wav')"),
            ("units", "in.wav", "units('in.wav')"),
            ("speak", "in.json", "speak(UnitRecording.load(Path('in.json')))"),
        ):
            line = f"{name} {words} {model} --out-dir out --overwrite"
            yield Case(name, size, line, load + read, f"model.{call}")
        many = f"corpus.train={24 * times}"
        yield Case(
            "run",
            f"phrases/s2st, tiny, {24 * times} pairs",
            f"run phrases/s2st --config tiny --set {many} --exp run{times}",
            "from transmodal.running import Run",
            f"Run('phrases/s2st', exp=Path(f'run{times}-{{turn}}'), config='tiny', "
            f"overrides=['{many}']).start()",
        )
        port = _free_port()
        yield Case(
            "demo",
            f"{times} speech model, until it listens",
            f"demo {shlex.join([folder] * times)} --port {port}",
            "from transmodal.demo.page import serving",
            f"with serving({[folder] * times}): pass",
            str(port),
        )

    def _texts(self, times: int) -> Iterator[Case]:
        sentences = list(write_sentences(1000 * times, seed=78))
        texts = [(str(index), each.en) for index, each in enumerate(sentences)]
        write_transcripts(self.folder / "ref", texts)
        write_transcripts(self.folder / "hyp", ((name, text[4:]) for name, text in texts))
        write_transcripts(self.folder / "said", texts[: 5 * times])
        self._spoken("en", "espeak:en-us", [text for _, text in texts[: 5 * times]])
        for metric, ref, hyp, size in (
            ("bleu", "ref", "hyp", f"{len(texts)} sentences"),
            ("wer", "ref", "hyp", f"{len(texts)} sentences"),
            ("asr-bleu", "said", "en", f"{5 * times} recordings"),
        ):
            yield Case(
                f"score {metric}",
                size,
                f"score {metric} --ref {ref} --hyp {hyp}",
                "from transmodal.scoring.files import score_files",
                f"score_files('{metric}', Path('{ref}'), Path('{hyp}'), 'en')",
            )
        paths = self._spoken("pupil", "espeak:ko", [each.ko for each in sentences[:times]])
        yield Case(
            "teach",
            f"{times} sentence",
            f"teach {shlex.join(map(str, paths))} --from ko --out-dir taught{times}",
            "from transmodal.speech.teaching import teach\nmodel = transmodal.load('cascade')",
            f"list(teach(model, sorted(Path('pupil').iterdir()), 'ko', Path(f't{times}{{turn}}')))",
        )

    def _importing(self, times: int) -> Iterator[Case]:
        fairseq_hubert(self.folder / "hubert.pt", encoder_layers=times)
        points = np.random.default_rng(0).normal(size=(500, 768)).astype(np.float32)
        joblib.dump(MiniBatchKMeans(500, max_iter=1).fit(points), self.folder / "km.bin")
        yield Case(
            "import",
            f"HuBERT Base with {times} layer",
            f"import --hubert hubert.pt --layer {times} --kmeans km.bin -o imported{times}",
            "from transmodal.speech.importing import Import",
            f"Import(Path('hubert.pt'), {times}, Path('km.bin')).write(Path(f'i{times}{{turn}}'))",
        )

    def _lips(self, times: int) -> Iterator[Case]:
        if not ((exp := self._experiments / "grid/lipread/mini") / "model").exists():
            self.models["grid/lipread"] = "none, so lipread is left out"
            return
        model, load = self._model("grid/lipread")
        tests = [each.video for each in read_clips(exp / "data") if each.split == "test"]
        clips = list(islice(cycle(tests), 3 * times))
        words = f"lipread {shlex.join(clips)} {model}"
        yield Case(
            "lipread", f"{len(clips)} clips of 3 s", words, load, f"list(model.read_all({clips}))"
        )

    def _video(self, times: int) -> Iterator[Case]:
        (model, load), frames = self._model("shapes/video"), 24 * times
        graph = {"triplets": [["red circle", "above", "blue square"]]}
        (self.folder / "graph.json").write_text(json.dumps(graph))
        words = f"video graph.json {model} --frames {frames} -o out.mp4 --overwrite"
        call = f"model.write('graph.json', 'out.mp4', frames={frames})"
        yield Case("video", f"{frames} frames", words, load, call)

    def _chain(self, times: int) -> Iterator[Case]:
        model, load = self._model("shapes/chain")
        scenes = list(CaptionedShapes(None, CaptionedShapes.Options(20 * times, 79)).captioned())
        pictures = [self.folder / f"{each.id}.jpg" for each in scenes]
        for scene, path in zip(scenes, pictures, strict=True):
            Image.fromarray(scene.picture(640)).save(path)
        captions = [each.captions[0] for each in scenes]
        words, call = _each(self._spoken("captions", "espeak:en-us", captions), "transcribe")
        yield Case(
            "chain transcribe",
            f"{len(scenes)} recordings",
            f"chain transcribe {words} {model}",
            load,
            call,
        )
        (words, call), size = _each(pictures, "caption"), f"{len(scenes)} pictures"
        yield Case("chain caption", size, f"chain caption {words} {model}", load, call)
        call = f"model.retrieve('a red ball', {list(map(str, pictures))})"
        yield Case(
            "chain retrieve", size, f"chain retrieve 'a red ball' {words} {model}", load, call
        )
        text = " ".join(captions[:times])
        words = f"chain say '{text}' {model} -o said.wav --overwrite"
        yield Case("chain say", f"{times} caption", words, load, f"model.say('{text}')")

    def _water(self, times: int) -> Iterator[Case]:
        days, size = 60 * times, f"{60 * times} days at 5 minutes"
        write_series(self.folder / "table.csv", series := simulate(days, 5, seed=80))
        inputs = [each.name for each in series.columns[:4]]
        if not (sensor := self.folder / "sensor").exists():
            fit(simulate(60, 5, seed=81), ["TOC", "TN", "TP"], sensor, inputs=inputs, trials=2)
        load = "model = transmodal.load('sensor')"
        setup = "from transmodal.water.inspection import inspect"
        yield Case("water inspect", size, "water inspect table.csv", setup, "inspect('table.csv')")
        yield Case(
            "water fit",
            f"{size}, 2 trials",
            "water fit table.csv --targets TOC --trials 2 --model fitted --overwrite",
            "from transmodal.water.fitting import fit",
            "fit('table.csv', ['TOC'], 'fitted', overwrite=True, trials=2)",
        )
        words, call = (
            "table.csv --model sensor -o out.csv",
            "predict('table.csv').write_csv('out.csv')",
        )
        yield Case("water predict", size, f"water predict {words}", load, f"model.{call}")
        path, rows = self.folder / f"water{times}.sqlite", len(series) // 10
        with Database.open(path, create=True) as database, database.connection:
            for row in range(rows):
                values = {each.name: each.values[row] for each in series.columns[:4]}
                message = Message.model_validate({"time": int(series.times[row]), "values": {
                    name: float(each) for name, each in values.items() if np.isfinite(each)
                } or {"pH": None}})  # fmt: skip
                database.add_reading("logger", message, 0)
        yield Case(
            "water export",
            f"{rows} readings",
            f"water export {path.name} -o exported.csv --overwrite",
            "from transmodal.water.service.database import read_database\n"
            "from transmodal.water.tables.writing import write_series",
            f"write_series(Path('exported.csv'), read_database(Path('{path.name}')))",
        )
        yield from self._serving(path, rows)

    def _serving(self, database: Path, rows: int) -> Iterator[Case]:
        if not shutil.which("mosquitto"):
            return
        port, config = _free_port(), self.folder / "broker.conf"
        config.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_dest none\n")
        with subprocess.Popen(["mosquitto", "-c", config]) as broker:
            try:
                words = f"water serve --model sensor --database {database.name} --port {port}"
                yield Case(
                    "water serve", f"a backlog of {rows} readings", words, until=database.name
                )
            finally:
                broker.terminate()

    def _listing(self, times: int) -> Iterator[Case]:
        setup = "from transmodal import registry"
        for name, call in (
            ("list", "list(map(registry.names, registry.KINDS))"),
            ("plugin-dir", "registry.plugin_dir()"),
        ):
            if times == 1:
                yield Case(name, "", name, setup, call)
