"""The multimodal chain: paired data, then unpaired, then single modalities; and two yardsticks."""

import shlex
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from transmodal.bundle import load_tensors, new_bundle, save_tensors
from transmodal.chain.partitions import (
    SUMMARY_FILE,
    Media,
    Partitions,
    Shares,
    divide,
    store_partitions,
)
from transmodal.chain.settings import ChainShape, Loop
from transmodal.config import Settings
from transmodal.errors import InputError, require
from transmodal.files import write_json
from transmodal.recipes.corpus import CorpusRecipe
from transmodal.recipes.training import Training, TrainingSettings
from transmodal.stages import Stage
from transmodal.voices import load_voice

_WEIGHTS = "chain.safetensors"


@dataclass
class Step(Settings):
    updates: int
    learning_rate: float  # A multiple of `training`'s.
    loops: list[Loop]

    def check(self) -> None:
        self.require_positive("updates", "learning_rate")


@dataclass
class ChainConfig(Settings):
    seed: int
    corpus: dict[str, Any]
    partitions: Shares
    media: Media
    model: ChainShape
    training: TrainingSettings
    pool_size: int
    paired: Step
    unpaired: Step
    single: Step
    yardsticks: bool
    beam: int
    scored: str

    def check(self) -> None:
        self.require_positive("beam", "pool_size")
        if self.scored not in ("valid", "test"):
            raise ValueError("scored must be valid or test")


class MultimodalChain(CorpusRecipe[ChainConfig]):
    schema, config_folders, reads = ChainConfig, ("chain",), "captioned"

    def check_config(self) -> None:
        if self.run.init:
            raise InputError("the chain recipe takes no --init")
        require("espnet", "espnet")
        own = self.config
        replay, more = own.paired.loops, own.unpaired.updates + own.single.updates
        # By name: the system that it starts from, and its step.
        self._systems = {
            "paired": ("", own.paired),
            "unpaired": ("paired", replace(own.unpaired, loops=replay + own.unpaired.loops)),
            "chain": (
                "unpaired",
                replace(own.single, loops=replay + own.unpaired.loops + own.single.loops),
            ),
        }
        if own.yardsticks:
            everything = [replace(each, data="all_paired") for each in replay]
            self._systems["control"] = ("paired", Step(more, own.unpaired.learning_rate, replay))
            self._systems["all_paired"] = (
                "paired",
                Step(more, own.unpaired.learning_rate, everything),
            )

    def every_stage(self, source: list[Any]) -> list[Stage]:
        config, at, data = self.config, self.at, self.at("data", SUMMARY_FILE)
        divided = [source, config.partitions, config.media, config.model.bands, config.yardsticks]
        weights, bundles = (
            [at(name, _WEIGHTS) for name in self._systems],
            [at("model"), at("models")],
        )
        # fmt: off
        return [
            Stage("data", "divide the corpus, and speak its captions", self._store, [at("data")],
                  divided),
            *map(self._training_stage, self._systems),
            Stage("bundle", "gather the models", self._export, bundles, config.beam, weights),
            Stage("report", "score each system", self._report,
                  [at("results.json"), at("report.html"), at("plots")], config.scored,
                  [data, *bundles]),
        ]
        # fmt: on

    def _training_stage(self, name: str) -> Stage:
        (earlier, step), training = self._systems[name], self._training(name)
        partitions = ", ".join(dict.fromkeys(each.data for each in step.loops))
        sizes = asdict(self.config.model), self.config.pool_size
        return Stage(
            name,
            f"train on {partitions}",
            partial(self._train, name),
            [self.at(name)],
            [sizes, training.settings, step, self.config.seed],
            [self.at("data", SUMMARY_FILE), *([self.at(earlier, _WEIGHTS)] if earlier else [])],
            shlex.join(training.command()),
        )

    def closing_words(self) -> str:
        return f"Report: {self.at('report.html')}\nModel: {self.at('model')}"

    def _store(self) -> None:
        own = self.config
        items = divide(list(self.corpus.captioned()), own.partitions, own.media)
        items["all_paired"] *= own.yardsticks
        voices = list(map(load_voice, own.media.voices))
        store_partitions(self.at("data"), items, own.media, own.model.bands, voices, self.run.jobs)

    def _training(self, name: str) -> Training:
        config, (earlier, step) = self.config, self._systems[name]
        model = {
            "task": "multimodal_chain",
            "loops": self.at(name, "loops.json"),
            "pool_size": config.pool_size,
            "arch": "multimodal_chain",
            **asdict(config.model),
            "resnet": config.model.resnet or None,
            "init_weights": self.at(earlier, _WEIGHTS) if earlier else None,
            "criterion": "named_losses",
            "batch_size_valid": 50,
            "ddp_backend": "legacy_ddp",  # A component may have no lesson.
        }
        rate = step.learning_rate * config.training.learning_rate
        settings = replace(config.training, updates=step.updates, learning_rate=rate)
        return Training(self.at("data"), self.at(name), model, settings, config.seed, self.run)

    def _train(self, name: str) -> None:
        write_json(self.at(name, "loops.json"), list(map(asdict, self._systems[name][1].loops)))
        (training := self._training(name)).start()
        save_tensors(self.at(name, _WEIGHTS), training.weights())

    def _bundle(self, name: str) -> Path:
        return self.at("model") if name == "chain" else self.at("models", name)

    def _export(self) -> None:
        from transmodal.chain.system import WEIGHTS_FILE, Description
        from transmodal.chain.vision import new_resnet

        config, data = self.config, Partitions(self.at("data"))
        stated = new_resnet(config.model).config.to_dict()
        sizes = (
            "embedding_size",
            "hidden_sizes",
            "depths",
            "layer_type",
            "downsample_in_first_stage",
            "downsample_in_bottleneck",
        )
        description = Description(
            replace(config.model, resnet=""),
            config.media.language,
            config.media.image_size,
            config.beam,
            data.characters.symbols,
            data.words.symbols,
            {name: stated[name] for name in sizes},
        )
        for name in self._systems:
            if not self._bundle(name).exists():
                with new_bundle(
                    self._bundle(name), "chain", {"chain": asdict(description)}
                ) as folder:
                    save_tensors(folder / WEIGHTS_FILE, load_tensors(self.at(name, _WEIGHTS))[0])

    def _report(self) -> None:
        from transmodal.recipes.chain.reporting import write_report

        bundles = {name: self._bundle(name) for name in self._systems}
        losses = {name: self._training(name).losses() for name in self._systems}
        write_report(
            self.experiment,
            self.run.name,
            self.corpus.provenance,
            bundles,
            self.config.scored,
            losses,
        )
