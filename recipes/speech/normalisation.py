"""DiffNorm's stages: features, a VAE, latent diffusion, and the normalised units."""

import shlex
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from transmodal.bundle import fill
from transmodal.config import validate
from transmodal.files import read_json, write_json
from transmodal.recipes.speech.config import DiffNormConfig
from transmodal.recipes.training import Training
from transmodal.report import Report
from transmodal.running import Run
from transmodal.runtime import pick_device
from transmodal.speech.audio_corpus import SUMMARY_FILE
from transmodal.speech.diffnorm.features import UnitFeatures
from transmodal.speech.diffnorm.networks import Normaliser, UnitVae
from transmodal.speech.diffnorm.normalising import Normalising, Trial
from transmodal.speech.diffnorm.settings import Noise
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.stages import Stage
from transmodal.units.quantiser import Quantiser

NORMALISED, _CHOICE_FILE = "normalised", "choice.json"


@dataclass(frozen=True)
class Choice:
    noise: Noise
    validation: list[Trial]
    speakers: list[Trial]  # Before and after; empty if no two test speakers say the same words.


class Normalisation:
    def __init__(
        self, config: DiffNormConfig, language: str, exp: Path, seed: int, run: Run
    ) -> None:
        self._config, self._language, self._exp, self._seed = config, language, exp, seed
        task = {
            "task": "unit_normalisation",
            "features": exp / "features",
            "target_lang": language or None,
            "criterion": "named_losses",
        }
        options = task | {"arch": "unit_vae"} | asdict(config.vae.model)
        vae = Training(exp / "units", exp / "vae", options, config.vae.training, seed, run)
        options = task | {"arch": "unit_diffusion", "vae": vae.checkpoint}
        options |= asdict(config.diffusion.model)
        diffusion = Training(
            exp / "units", exp / "diffusion", options, config.diffusion.training, seed, run
        )
        self.trainings = {"vae": vae, "diffusion": diffusion}

    def stages(self) -> list[Stage]:
        config, exp, seed = self._config, self._exp, self._seed
        units, language = exp / "units" / SUMMARY_FILE, self._language
        vae, diffusion = self.trainings.values()
        # fmt: off
        return [
            Stage("features", "keep the features of the target units", self._store_features,
                  [exp / "features"], language, [units]),
            Stage("vae", "train features -> latents -> units", vae.start, [vae.folder],
                  [config.vae, language, seed], [units], shlex.join(vae.command())),
            Stage("diffusion", "train a denoiser of the latents", diffusion.start,
                  [diffusion.folder], [config.diffusion, seed], [vae.checkpoint],
                  shlex.join(diffusion.command())),
            Stage("normalise", "choose how much noise to add, and normalise the targets",
                  self._normalise, [exp / NORMALISED], [config.denoising, seed],
                  [diffusion.checkpoint]),
        ]
        # fmt: on

    def features(self) -> UnitFeatures:
        return UnitFeatures(UnitCorpus(self._exp / "units"), self._exp / "features", self._language)

    def normaliser(self) -> Normaliser:
        count, width = self.features().corpus.centroids().shape
        vae = UnitVae(self._config.vae.model, width, count)
        normaliser, training = (
            Normaliser(self._config.diffusion.model, vae),
            self.trainings["diffusion"],
        )
        fill(normaliser, training.weights(), training.checkpoint)
        return normaliser.eval().to(pick_device())

    def _store_features(self) -> None:
        self.features().store(Quantiser(self._exp / "codebook"))

    def _normalise(self) -> None:
        settings, folder = self._config.denoising, self._exp / NORMALISED
        quantiser = Quantiser(self._exp / "codebook")
        work = Normalising(self.normaliser(), settings, self.features(), quantiser, self._seed)
        trials = work.validation_trials()
        noise = min(trials[1:], key=lambda each: each.ratio).noise
        assert noise
        print(f"   best on the validation speech: {noise}")
        work.store(noise, folder)
        write_json(folder / _CHOICE_FILE, asdict(Choice(noise, trials, work.speaker_trials(noise))))


def add_normalisation(report: Report, exp: Path) -> dict[str, float]:
    """Say what DiffNorm did, and return the same for results.json."""
    path = exp / NORMALISED / _CHOICE_FILE
    choice = validate(Choice, read_json(path), str(path))
    report.heading("DiffNorm")
    report.paragraph(f"Chosen: {choice.noise}. Distances between unit sequences are in percent.")
    tables = {
        "Validation recordings and their perturbed copies": choice.validation,
        "Test recordings by different speakers": choice.speakers,
    }
    for title, trials in tables.items():
        if trials:
            report.paragraph(f"{title}:")
            rows = [
                [str(each.noise or "none"), *(f"{value:.1f}" for value in astuple(each)[1:])]
                for each in trials
            ]
            report.table(["Noise", "Units changed", "Same words", "Other words"], rows)
    results = {f"diffnorm_{name}": value for name, value in asdict(choice.noise).items()}
    for when, trial in zip(("before", "after"), choice.speakers, strict=False):
        results[f"speakers_same_words_{when}"] = round(trial.same_words, 2)
        results[f"speakers_other_words_{when}"] = round(trial.other_words, 2)
    return results
