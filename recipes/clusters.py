"""Clusters to text: get cluster IDs for each clip, translate them, and look at what is learned."""

import shlex
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from transmodal import registry
from transmodal.errors import InputError
from transmodal.files import atomic_folder
from transmodal.lips.clusters.corpus import ClusterCorpus, store_clusters
from transmodal.lips.clusters.scenes import Scenes, store_sound
from transmodal.lips.clusters.settings import EncoderSettings
from transmodal.lips.store import SUMMARY_FILE, MouthCorpus
from transmodal.recipes.lips.clips import LONGEST_PIECE, ClipRecipe
from transmodal.recipes.lips.cluster_config import ClustersConfig
from transmodal.recipes.training import Training
from transmodal.stages import Stage

if TYPE_CHECKING:
    from transmodal.recipes.lips.conditions import Viewings


class ClustersToText(ClipRecipe[ClustersConfig]):
    schema, config_folders = ClustersConfig, ("clusters",)

    def check_config(self) -> None:
        if self.run.init:
            raise InputError("the clusters recipe takes no --init; set encoder.model instead")
        self._encoder_class = registry.get("clip_encoders", self.config.encoder.kind)
        teacher = self.config.pretraining.teacher
        self._teacher_class = registry.get("clip_encoders", teacher.kind)

    @property
    def _uses_given(self) -> bool:
        return getattr(self.corpus, "has_clusters", False) and not self.config.names_encoder

    def every_stage(self, source: list[Any]) -> list[Stage]:
        config, at, training = self.config, self.at, self._translation()
        clusters = [at("data"), at("clusters", SUMMARY_FILE)]
        # fmt: off
        given = Stage("clusters", "take the corpus's cluster IDs", self._take_given,
                      [at("clusters")], None, [at("data")])
        return [
            self.data_stage(source),
            *([given] if self._uses_given else self._encoding_stages(source)),
            Stage("translator", "train clusters -> characters", training.start, [training.folder],
                  [training.model, training.settings, config.seed], clusters,
                  shlex.join(training.command())),
            Stage("bundle", "gather the model", self._export, [at("model")], config.search,
                  [*clusters, training.folder / "checkpoint_best.pt"]),
            Stage("decode", "translate the validation and test clips", self._decode, [at("decode")],
                  None, [*clusters, at("model")]),
            Stage("report", "score and analyse", self._report,
                  [at("results.json"), at("report.html"), at("plots")], None,
                  [at("decode"), at("model")]),
        ]
        # fmt: on

    def _encoding_stages(self, source: list[Any]) -> list[Stage]:
        config, at, encoder = self.config, self.at, self.config.encoder
        sees, hears = self._encoder_class.sees, self._encoder_class.hears
        media = [at("data"), *[at("mouths", SUMMARY_FILE)] * sees]
        # fmt: off
        stages = [self.mouths_stage(source)] * sees
        if hears:
            stages.append(Stage("sound", "decode each clip's sound", self._store_sound,
                                [at("sound")], source, media))
            media = [*media, at("sound", SUMMARY_FILE)]
        sampling = [config.max_frames, config.seed]
        if not config.names_encoder:
            own, training = config.pretraining, self._pretraining()
            encoder = replace(encoder, model=str(at("avhubert")))
            label = partial(self._cluster, own.teacher, own.labels, "teacher", "labels")
            stages += [
                Stage("labels", "cluster the teacher's features", label,
                      [at("teacher"), at("labels")], [own.teacher, own.labels, sampling], media),
                Stage("avhubert", "pre-train an AV-HuBERT to predict them", self._pretrain,
                      [training.folder, at("avhubert")],
                      [training.model, training.settings, config.seed],
                      [*media, at("labels", SUMMARY_FILE)], shlex.join(training.command())),
            ]
        cluster = partial(self._cluster, encoder, config.clusters, "coder", "clusters")
        stages.append(Stage("clusters", "turn each clip into cluster IDs", cluster,
                            [at("coder"), at("clusters")],
                            [config.encoder, config.clusters, config.noise, sampling],
                            [*media, *([Path(encoder.model)] if encoder.model else [])]))
        # fmt: on
        return stages

    def _pretraining(self) -> Training:
        own = self.config.pretraining
        model = {
            "task": "av_pretraining",
            "window": own.window,
            **asdict(own.distortion),
            "arch": "av_hubert_encoder",
            **asdict(own.model),
            "criterion": "named_losses",
            "ddp_backend": "legacy_ddp",  # A dropped modality gets no gradient.
        }
        folder = self.at("pretraining")
        return Training(self.at(), folder, model, own.training, self.config.seed, self.run)

    def _translation(self) -> Training:
        config = self.config
        model = {
            "task": "cluster_translation",
            "substitution": config.substitution,
            "arch": "cluster_lstm",
            **asdict(config.translator),
            "criterion": "named_losses",
            "clip_norm": 5,
        }
        folder = self.at("translator")
        return Training(self.at(), folder, model, config.training, config.seed, self.run)

    def _take_given(self) -> None:
        clips = self.clips()

        def given(items: range) -> list[dict[str, Any]]:
            return [{"given": np.array(clips[item].clusters, np.int32)} for item in items]

        count = 1 + max(max(clip.clusters) for clip in clips)
        store_clusters(clips, given, ["given"], count, self.at("clusters"))

    def _store_sound(self) -> None:
        mouths = MouthCorpus(self.at("mouths")) if self._encoder_class.sees else None
        store_sound(self.clips(), mouths, self.at("sound"), self.run.jobs)

    def _viewings(self, for_teacher: bool) -> Viewings:
        from transmodal.recipes.lips.conditions import Viewings, possible

        encoder = self._teacher_class if for_teacher else self._encoder_class
        scenes = Scenes(self.at(), self.clips(), encoder.sees, encoder.hears)
        conditions = possible(encoder.sees, encoder.hears)[: 1 if for_teacher else None]
        return Viewings(scenes, conditions, self.config.noise.snr, self.config.seed)

    def _cluster(self, encoder: EncoderSettings, count: int, coder: str, output: str) -> None:
        from transmodal.lips.clusters.coder import Coder, train_coder

        viewings, config = self._viewings(for_teacher=coder == "teacher"), self.config
        if not self.at(coder).exists():
            sample = viewings.sample()
            train_coder(encoder, sample, count, config.max_frames, self.at(coder), config.seed)
        viewings.store(Coder(self.at(coder)), self.at(output))

    def _pretrain(self) -> None:
        from transmodal.lips.clusters.encoders import AvHubertDescription

        if not self.at("avhubert").exists():
            (training := self._pretraining()).start()
            weights = training.weights()
            description = AvHubertDescription(
                self.config.pretraining.model, len(weights["clusters"])
            )
            description.save(self.at("avhubert"), weights)

    def _clusters(self) -> ClusterCorpus:
        return ClusterCorpus(self.at("clusters"), self.clips())

    def _export(self) -> None:
        from transmodal.lips.clusters.coder import Coder
        from transmodal.lips.clusters.system import Description

        config, corpus = self.config, self._clusters()
        description = Description(
            config.language,
            round(LONGEST_PIECE * max(map(corpus.length, corpus.select("train")))),
            config.search,
            config.translator,
            corpus.count,
            "" if self._uses_given else Coder(self.at("coder")).fingerprint,
            corpus.tokens.symbols,
        )
        if not self.at("model").exists():
            description.save(self.at("model"), self._translation().best_weights(), self.at("coder"))

    def _decode(self) -> None:
        from transmodal.recipes.lips.cluster_reporting import decode

        if not self.at("decode").exists():
            with atomic_folder(self.at("decode")) as folder:
                decode(self._clusters(), self.at("model"), folder)

    def _report(self) -> None:
        from transmodal.recipes.lips.cluster_reporting import write_report

        losses = {"translator": self._translation().losses()}
        if not (self._uses_given or self.config.names_encoder):
            losses["AV-HuBERT"] = self._pretraining().losses()
        snr = self.config.noise.snr
        about = (
            f"{self.corpus.provenance} Any noise is synthetic: four-talker babble at {snr:g} dB."
        )
        write_report(self.experiment, self.run.name, about, self._clusters(), losses)
