"""The soft sensor: search a trend, train the noise network on its residuals, and test later on."""

import shlex
import shutil
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from safetensors.numpy import save

from transmodal import load
from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import atomic_folder, read_json, write_json
from transmodal.recipes.corpus import CorpusRecipe
from transmodal.recipes.training import Training, TrainingSettings
from transmodal.report import Report, add_losses
from transmodal.stages import Stage
from transmodal.water.evaluation import Examination, Scores
from transmodal.water.fitting import FitSettings, Study, study
from transmodal.water.noise import NoiseSettings
from transmodal.water.reporting import METHOD, add_target
from transmodal.water.series import Series
from transmodal.water.sites import Site
from transmodal.water.storing import restore, taken_apart
from transmodal.water.tables import read_series
from transmodal.water.tables.writing import write_series


@dataclass
class WaterConfig(Settings):
    corpus: dict[str, Any]
    test_share: float
    fit: FitSettings

    def check(self) -> None:
        self.require_positive("test_share")
        self.require_fraction("test_share")


class SoftSensing(CorpusRecipe[WaterConfig]):
    schema, config_folders, reads = WaterConfig, ("water",), "sites"

    def check_config(self) -> None:
        if self.run.init:
            raise InputError("the water recipe takes no --init")

    def every_stage(self, source: list[Any]) -> list[Stage]:
        at, config = self.at, self.config
        example = self._training("SITE", 0, NoiseSettings())
        # fmt: off
        return [
            Stage("data", "read the tables", self._read, [at("data")], source),
            Stage("search", "choose and fit each target's trend in rolling folds", self._search,
                  [at("search")], [config.test_share, config.fit], [at("data")]),
            Stage("noise", "train each noise network, at its searched size", self._train,
                  [at("noise")], None, [at("search")], shlex.join(example.command())),
            Stage("bundle", "gather the models", self._export, [at("models"), at("model")], None,
                  [at("search"), at("noise")]),
            Stage("report", "test on the last part of each table", self._report,
                  [at("results.json"), at("report.html"), at("plots")], None,
                  [at("data"), at("models")]),
        ]
        # fmt: on

    def closing_words(self) -> str:
        return (
            f"{self.corpus.provenance}\nReport: {self.at('report.html')}\nModel: {self.at('model')}"
        )

    def _read(self) -> None:
        if not self.at("data").exists():
            with atomic_folder(self.at("data")) as folder:
                targets = {}
                for site in self.corpus.sites():
                    write_series(folder / f"{site.name}.csv", site.series.with_units_in_names())
                    targets[site.name] = site.targets
                write_json(folder / "targets.json", targets)

    @cached_property
    def _sites(self) -> list[Site]:
        return [
            Site(name, read_series(self.at("data", f"{name}.csv")), targets)
            for name, targets in read_json(self.at("data", "targets.json")).items()
        ]

    def _training_rows(self, series: Series) -> int:
        return int(len(series) * (1 - self.config.test_share))

    def _search(self) -> None:
        for site in self._sites:
            if self.at("search", site.name).exists():
                continue
            earlier = site.series[: self._training_rows(site.series)]
            found = study(earlier, site.targets, self.config.fit)
            with atomic_folder(self.at("search", site.name)) as folder:
                for index, each in enumerate(found.findings):
                    examples = {
                        name: np.ascontiguousarray(own) for name, own in each.noise_examples.items()
                    }
                    (folder / f"{index}.safetensors").write_bytes(save(examples))
                lighter = [replace(each, noise_examples={}) for each in found.findings]
                rest, arrays = taken_apart(replace(found, findings=lighter))
                write_json(folder / "study.json", rest)
                (folder / "study.safetensors").write_bytes(arrays)

    def _study(self, site: Site) -> Study:
        folder = self.at("search", site.name)
        return restore(Study, read_json(folder / "study.json"), folder / "study.safetensors")

    def _training(self, site: str, index: int, noise: NoiseSettings) -> Training:
        model = {
            "task": "soft_sensing",
            "train_on_all": True,
            "arch": "noise_mlp",
            "width": noise.width,
            "criterion": "residual_loss",
            "disable_validation": True,
            "clip_norm": 0,
        }
        settings = TrainingSettings(
            updates=noise.updates,
            batch_size=noise.batch_size,
            max_tokens=noise.batch_size,
            optimizer="adam",
            learning_rate=noise.learning_rate,
            schedule="linear",
            warmup=1,
            weight_decay=noise.weight_decay,
            save_every=noise.updates,
            options=[],
        )
        data, folder = (
            self.at("search", site, f"{index}.safetensors"),
            self.at("noise", site, str(index)),
        )
        return Training(data, folder, model, settings, self.config.fit.seed, self.run)

    def _trainings(self, site: Site) -> list[Training]:
        findings = enumerate(self._study(site).findings)
        return [self._training(site.name, index, each.noise_settings) for index, each in findings]

    def _train(self) -> None:
        for training in (each for site in self._sites for each in self._trainings(site)):
            training.start()

    def _export(self) -> None:
        from transmodal.water.noise_network import as_arrays

        for site in self._sites:
            if not (folder := self.at("models", site.name)).exists():
                layers = [as_arrays(each.weights()) for each in self._trainings(site)]
                self._study(site).finished(layers).save(folder)
        if not self.at("model").exists():
            with atomic_folder(self.at("model")) as copy:
                shutil.copytree(folder, copy, dirs_exist_ok=True)

    def _report(self) -> None:
        report, losses = Report(self.run.name), {}
        share = f"{self.config.test_share:.0%}"
        report.paragraph(f"{self.corpus.provenance} The last {share} of each table is the test.")
        report.paragraph(METHOD)
        scores: dict[str, Scores] = {}
        for site in self._sites:
            sensor = load(self.at("models", site.name))
            start = site.series.times[self._training_rows(site.series)]
            parts = zip(
                sensor.targets, self._study(site).findings, self._trainings(site), strict=True
            )
            for index, (model, found, training) in enumerate(parts):
                exam = Examination(sensor, model, site.series, start)
                stem = self.at("plots", f"{site.name}-{index}")
                name = site.name if len(self._sites) > 1 else exam.name.lower()
                own = add_target(report, stem, f"{site.name}: {exam.name}", exam, found)
                scores |= {f"{name}_{sampling}": each for sampling, each in own.items()}
                losses[f"noise network {stem.name}"] = {"train": training.losses()["train"]}
        add_losses(report, self.at("plots"), losses)
        report.write(self.at("report.html"))
        write_json(
            self.at("results.json"),
            _results(scores) | {"minutes": round(self.experiment.minutes(), 2)},
        )


def _results(scores: dict[str, Scores]) -> dict[str, float]:
    ratios = [each.nmae_ratio for each in scores.values()]
    results = {
        "nmae_ratio": float(np.mean(ratios)),
        "nmae_ratio_worst": max(ratios),
        "coverage": float(np.mean([each.coverage for each in scores.values()])),
    }
    for name, each in scores.items():
        values = asdict(each) | {"nmae_ratio": each.nmae_ratio}
        results |= {f"{metric}_{name}": value for metric, value in values.items()}
    return {name: float(f"{value:.4g}") for name, value in results.items()}
