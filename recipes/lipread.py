"""Lip reading: crop, train a language model and a reader in phases, decode and score."""

import shlex
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from transmodal import registry
from transmodal.bundle import Bundle, save_tensors
from transmodal.config import validate
from transmodal.errors import require
from transmodal.files import atomic_folder, digest
from transmodal.lips.store import SUMMARY_FILE, MouthCorpus
from transmodal.lips.talking import TalkingFace
from transmodal.recipes.lips.clips import LONGEST_PIECE, ClipRecipe
from transmodal.recipes.lips.config import FULL, VARIANTS, LipreadConfig
from transmodal.recipes.lips.material import write_faces, write_texts, write_words
from transmodal.recipes.training import Training
from transmodal.stages import Stage

_WEIGHTS_FILE = "weights.safetensors"


class LipReading(ClipRecipe[LipreadConfig]):
    schema, config_folders = LipreadConfig, ("lipread",)

    def check_config(self) -> None:
        require("espnet", "lips")
        config, faces = self.config, self.config.talking_faces
        self._face: TalkingFace | None = None
        if any(phase.mix.faces for phase in config.phases):
            backend = registry.get("talking_faces", faces.kind)
            place = f"config {self.run.config}: talking_faces.model"
            self._face = backend(validate(backend.Options, faces.model, place))
        self._init = Bundle.open(self.run.init) if self.run.init else None
        if self._init:
            from transmodal.lips import parts

            shape = parts.described(self._init, parts.Description, parts.SYSTEM).reader
            own = config.model
            config.model = replace(shape, dropout=own.dropout, phoneme_layers=own.phoneme_layers)

    def every_stage(self, source: list[Any]) -> list[Stage]:
        config, at, modelling = self.config, self.at, self._language_training()
        mouths, faces = at("mouths", SUMMARY_FILE), config.talking_faces
        named = (config.language_model.text, faces.recordings, faces.sentences)
        texts = [name and digest(Path(name)) for name in named]
        spelling = [config.pieces, bool(config.model.phoneme_layers), texts]
        # fmt: off
        stages = [
            self.data_stage(source),
            self.mouths_stage(source),
            Stage("tokens", "choose the tokens and phonemes", self._spell,
                  [at("tokens"), at("text")], spelling, [at("data")]),
            Stage("words", "align the training clips' words", partial(write_words, config, at()),
                  [at("words")], spelling[1], [at("data"), mouths]),
            Stage("language_model", "train the language model", modelling.start,
                  [modelling.folder], [modelling.model, modelling.settings, config.seed],
                  [at("tokens"), at("text")], shlex.join(modelling.command())),
        ]
        material = [mouths, at("tokens"), at("words")]
        if self._face:
            stages.append(Stage("faces", "make talking faces say new sentences",
                                partial(write_faces, self._face, config, at()), [at("faces")],
                                [faces, texts, config.seed], material))
        for name in config.variants:
            earlier: list[Path] = []
            for number in range(1, len(config.phases) + 1):
                training = self._training(name, number)
                inputs = material + [at("faces", SUMMARY_FILE)] * bool(training.model["faces"])
                learning = {key: each for key, each in training.model.items() if "init_" not in key}
                starting = earlier or ([self._init.folder] if self._init else [])
                stages.append(Stage(f"{name}/phase{number}", "train the reader",
                                    partial(self._train, training), [training.folder],
                                    [learning, training.settings, training.averaged, config.seed],
                                    inputs + starting, shlex.join(training.command())))
                earlier = [training.folder / _WEIGHTS_FILE]
            stages.append(Stage(f"{name}/bundle", "gather the model", partial(self._export, name),
                                [self.bundle(name)], config.search,
                                [*earlier, modelling.folder / "checkpoint_best.pt"]))
        return [
            *stages,
            Stage("decode", "read the validation and test clips", self._decode, [at("decode")],
                  None, [mouths, *map(self.bundle, config.variants)]),
            Stage("report", "score, and write the results and the report", self._report,
                  [at("results.json"), at("report.html"), at("plots")], None,
                  [at("data"), at("decode")]),
        ]
        # fmt: on

    def bundle(self, variant: str) -> Path:
        return self.at("model") if variant == FULL else self.at(variant, "model")

    def _language_training(self) -> Training:
        settings = self.config.language_model
        model = {
            "task": "text_modelling",
            "arch": "text_transformer",
            **asdict(settings.model),
            "criterion": "named_losses",
        }
        folder = self.at("language_model")
        return Training(self.at(), folder, model, settings.training, self.config.seed, self.run)

    def _training(self, name: str, number: int) -> Training:
        config, variant, phase = self.config, VARIANTS[name], self.config.phases[number - 1]
        layers = config.model.phoneme_layers * variant.faces_and_phonemes
        earlier = self.at(name, f"phase{number - 1}", _WEIGHTS_FILE) if number > 1 else None
        model = {
            "task": "lip_reading",
            **asdict(variant.mix(phase.mix)),
            **asdict(config.distortion),
            "arch": "lip_conformer",
            **asdict(replace(config.model, phoneme_layers=layers)),
            "init_weights": earlier,
            "init_bundle": None if earlier else self.run.init,
            "criterion": "character_phoneme",
            **asdict(config.loss),
            "clip_norm": 5,
        }
        settings = replace(
            config.training,
            updates=max(1, round(config.training.updates * phase.updates)),
            learning_rate=config.training.learning_rate * phase.learning_rate,
        )
        folder, seed = self.at(name, f"phase{number}"), config.seed + number
        return Training(self.at(), folder, model, settings, seed, self.run, phase.averaged)

    def _spell(self) -> None:
        write_texts(self.clips(), self.config, self.at())

    def _train(self, training: Training) -> None:
        training.start()
        save_tensors(training.folder / _WEIGHTS_FILE, training.weights())

    def _export(self, name: str) -> None:
        from transmodal.bundle import load_tensors
        from transmodal.lips.parts import Description
        from transmodal.lips.spelling import Spelling

        config, corpus = self.config, MouthCorpus(self.at("mouths"))
        longest = max(corpus.lengths[item] for item in corpus.select("train"))
        description = Description(
            config.language,
            round(LONGEST_PIECE * longest),
            config.search,
            replace(config.model, phoneme_layers=0),
            config.language_model.model,
            Spelling(self.at("tokens")).tokens.symbols,
        )
        reader, _ = load_tensors(self._training(name, len(config.phases)).folder / _WEIGHTS_FILE)
        if not self.bundle(name).exists():
            description.save(self.bundle(name), reader, self._language_training().best_weights())

    def _decode(self) -> None:
        from transmodal.recipes.lips.decoding import decode

        bundles = {name: self.bundle(name) for name in self.config.variants}
        if not self.at("decode").exists():
            with atomic_folder(self.at("decode")) as folder:
                decode(MouthCorpus(self.at("mouths")), bundles, folder)

    def _report(self) -> None:
        from transmodal.recipes.lips.reporting import write_report

        phases = range(1, len(self.config.phases) + 1)
        trainings = {f"phase {number}": self._training(FULL, number) for number in phases}
        trainings["language model"] = self._language_training()
        write_report(self.experiment, self.run.name, self.corpus.provenance, self.config, trainings)
