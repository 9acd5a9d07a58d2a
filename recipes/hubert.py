"""HuBERT pre-training on fairseq's own task: label the frames, predict masked ones, repeat."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import atomic_folder, digest, read_json, write_json
from transmodal.manifest import read_manifest
from transmodal.media import SAMPLE_RATE
from transmodal.pauses import FRAME, FRAME_RATE
from transmodal.recipes.pretraining import labels, reporting
from transmodal.recipes.pretraining.config import Clustering, HubertConfig
from transmodal.recipes.speech.audio import AudioRecipe
from transmodal.recipes.training import Training
from transmodal.running import Run
from transmodal.runtime import progress
from transmodal.speakers.base import NoSpeaker
from transmodal.speech.audio_corpus import SUMMARY_FILE, AudioCorpus
from transmodal.speech.pairs import Pair
from transmodal.speech.parts import Description, save_parts
from transmodal.stages import Experiment, Stage
from transmodal.units.agreement import Span, read_ctm, spoken
from transmodal.units.fairseq_hubert import PUBLISHED_CONVOLUTIONS, convert_hubert
from transmodal.units.quantiser import Quantiser, train_codebook
from transmodal.units.settings import CodebookSettings, FeatureSettings


class HubertPretraining(AudioRecipe[HubertConfig]):
    schema, config_folders = HubertConfig, ("hubert",)

    def __init__(self, run: Run, experiment: Experiment) -> None:
        super().__init__(run, experiment)
        self._rounds = range(1, len(self.config.rounds) + 1)

    def check_config(self) -> None:
        if self.run.init:
            raise InputError("the hubert recipe starts from nothing, so it takes no --init")
        self._ctm = read_ctm(Path(self.config.alignments)) if self.config.alignments else None

    def _training(self, number: int) -> Training:
        config, channels = self.config, str(self.config.convolution_channels)
        model = {
            "task": "hubert_pretraining",
            "label_dir": self.at(f"labels{number}"),
            "labels": ["km"],
            "label_rate": float(FRAME_RATE),
            "max_sample_size": round(config.crop_seconds * SAMPLE_RATE),
            # Shorter recordings have no room for two masks.
            "min_sample_size": (2 * config.model.mask_length + 2) * FRAME,
            "arch": "hubert",
            "conv_feature_layers": PUBLISHED_CONVOLUTIONS.replace("512", channels),
            **asdict(config.model),
            "skip_nomask": not config.unmasked_weight,
            "criterion": "summed_hubert",
            "pred_nomask_weight": config.unmasked_weight,
            "loss_weights": [config.feature_penalty],
            "clip_norm": 10,
            "ddp_backend": "legacy_ddp",  # Dropped layers get no gradient.
        }
        updates = max(1, round(config.training.updates * config.rounds[number - 1].updates))
        settings = replace(config.training, updates=updates)
        folder = self.at(f"round{number}", "training")
        return Training(self.at("waves"), folder, model, settings, config.seed, self.run)

    def later_stages(self) -> list[Stage]:
        config, at = self.config, self.at
        audio, sampling = at("audio", SUMMARY_FILE), [config.max_frames, config.seed]
        learning = [config.model, config.convolution_channels, config.crop_seconds, config.seed]
        learning += [config.unmasked_weight, config.feature_penalty]
        # fmt: off
        # The lists name the folder, so moving the experiment redoes this stage alone.
        stages = [Stage("waves", "write the recordings for fairseq", self._write_waves,
                        [at("waves")], at("waves").resolve(), [audio])]
        for number, each in zip(self._rounds, config.rounds, strict=True):
            training = self._training(number)
            source = f"layer {each.layer}" if each.layer else "MFCC"
            stages += [
                Stage(f"labels{number}", f"cluster {source}", partial(self._label, number),
                      [at(f"labels{number}")], [each.layer, each.units, sampling],
                      [audio, self._encoder(number - 1)]),
                Stage(f"round{number}", "predict masked frames", partial(self._train, number),
                      [at(f"round{number}")], [learning, training.settings],
                      [audio, at(f"labels{number}")], shlex.join(training.command())),
            ]
        alignments = digest(Path(config.alignments)) if config.alignments else None
        return [
            *stages,
            Stage("bundle", "cluster the last model into units", self._export,
                  [at("codebook"), at("model")], [config.codebook, sampling],
                  [audio, self._encoder(len(self._rounds))]),
            Stage("score", "compare the units with MFCC's", self._score, [at("score")], alignments,
                  [at("data"), at("model")]),
            Stage("report", "write the results and the report", self._report,
                  [at("results.json"), at("report.html"), at("plots")], None, [at("score")]),
        ]
        # fmt: on

    def closing_words(self) -> str:
        results = read_json(self.at("results.json"))
        return "\n".join(
            [
                "",
                *(f"{name:<32}{value:6.1f}" for name, value in results.items()),
                "",
                f"Read: {self.at('report.html').resolve()}",
                f"Use:  --init {shlex.quote(str(self.at('model')))} in an s2st or vocoder recipe",
            ]
        )

    def _encoder(self, number: int) -> Path:
        return self.at(f"round{number}", "encoder")

    def _write_waves(self) -> None:
        labels.write_waves(AudioCorpus(self.at("audio")), self.at("waves"))

    def _cluster(self, clustering: Clustering, trained_round: int, folder: Path) -> Quantiser:
        if not folder.exists():
            features = FeatureSettings(
                "hubert" if clustering.layer else "mfcc", clustering.layer, 0, True
            )
            model, config = str(self._encoder(trained_round)), self.config
            settings = CodebookSettings(model, features, 0, clustering.units, config.max_frames)
            speech = AudioCorpus(self.at("audio")).shuffled_speech(config.seed)
            train_codebook(progress(speech, "sampling"), settings, folder, config.seed)
        return Quantiser(folder)

    def _label(self, number: int) -> None:
        folder = self.at(f"labels{number}")
        quantiser = self._cluster(self.config.rounds[number - 1], number - 1, folder / "codebook")
        labels.write_labels(AudioCorpus(self.at("audio")), quantiser, folder)

    def _train(self, number: int) -> None:
        if not self._encoder(number).exists():
            training = self._training(number)
            training.start()
            with atomic_folder(self._encoder(number)) as folder:
                convert_hubert(training.checkpoint, folder)

    def _export(self) -> None:
        if not self.at("model").exists():
            quantiser = self._cluster(self.config.codebook, len(self._rounds), self.at("codebook"))
            description = Description.of_units(quantiser.kind)
            save_parts(self.at("model"), description, quantiser.folder, NoSpeaker(), {})

    def _aligned_tests(self) -> dict[Path, Sequence[Span]]:
        known: Mapping[str, Sequence[Span]] = (
            self._ctm or getattr(self.corpus, "alignments", dict)()
        )
        aligned = {
            self.at("data", pair.source.audio): known[pair.id]
            for pair in read_manifest(self.at("data", "pairs.jsonl"), Pair)
            if pair.split == "test" and spoken(known.get(pair.id, ()))
        }
        if self.config.alignments and not aligned:
            raise InputError(f"{self.config.alignments}: has no id of the test set")
        return aligned

    def _score(self) -> None:
        results = {}
        for number in self._rounds:
            curve = self._training(number).losses("correct_m_0")["valid"]
            results[f"masked_accuracy_{number}"] = 100 * curve[max(curve)]
            results[f"most_frequent_{number}"] = labels.commonest_share(
                self.at(f"labels{number}", "valid.km")
            )
        if aligned := self._aligned_tests():
            mfcc = self._cluster(
                replace(self.config.codebook, layer=0), 0, self.at("score", "mfcc")
            )
            for suffix, quantiser in (("", Quantiser(self.at("codebook"))), ("_mfcc", mfcc)):
                found = reporting.measure_agreement(quantiser, aligned)
                results |= {name + suffix: value for name, value in found.items()}
        write_json(self.at("score", "scores.json"), results)

    def _report(self) -> None:
        results = read_json(self.at("score", "scores.json"))
        trainings = [self._training(number) for number in self._rounds]
        reporting.write_report(
            self.experiment, self.run.name, self.corpus.provenance, results, trainings
        )
