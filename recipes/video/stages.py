"""Graph to video: an autoencoder, SGClip, the layout planner and the U-Net, then the test."""

import shlex
import shutil
from collections import Counter
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from transmodal import hub, registry
from transmodal.bundle import fill, load_tensors, new_bundle, save_tensors
from transmodal.errors import InputError
from transmodal.files import read_json, write_json
from transmodal.recipes.corpus import CorpusRecipe
from transmodal.recipes.training import Training
from transmodal.recipes.video.config import VideoConfig
from transmodal.runtime import in_threads, pick_device, progress
from transmodal.splits import SPLITS, fill_splits
from transmodal.stages import Stage
from transmodal.video.description import Description
from transmodal.video.videos import Video

if TYPE_CHECKING:
    from transmodal.video.autoencoder import Autoencoder
    from transmodal.video.store import Store

_CALIBRATION_FRAMES = 256


class GraphToVideo(CorpusRecipe[VideoConfig]):
    schema, config_folders, reads = VideoConfig, ("video",), "videos"

    def check_config(self) -> None:
        if self.run.init:
            raise InputError("the video recipe takes no --init; see denoiser.model.inflate")
        self._image_encoder = registry.get("image_encoders", self.config.sgclip.image_encoder.kind)
        if (i3d := self.config.evaluation.i3d) and not Path(i3d).is_file():
            raise InputError(f"{i3d}: no such file")

    def every_stage(self, source: list[Any]) -> list[Stage]:
        config, at = self.config, self.at
        source, frames = [source, config.split, config.clip], at("frames.safetensors")
        latents = at("latents", "summary.json")

        def training(name: str, summary: str, run: Any, *inputs: Path) -> Stage:
            own, is_trained = (
                self._training(name),
                not (name == "autoencoder" and config.autoencoder.pretrained),
            )
            settings = (
                [own.model, own.settings, own.seed] if is_trained else config.autoencoder.pretrained
            )
            return Stage(
                name,
                summary,
                run,
                [own.folder],
                settings,
                inputs,
                shlex.join(own.command()) * is_trained,
            )

        # fmt: off
        return [
            Stage("data", "read the graphs, and sample frames", self._sample, [frames],
                  [source, config.autoencoder.frames, config.seed]),
            training("autoencoder", "train or fetch the VAE", self._autoencode, frames),
            Stage("latents", "encode every video", self._encode, [at("latents")],
                  [source, config.sgclip.image_encoder], [self._weights("autoencoder")]),
            training("sgclip", "pre-train the graph encoder", lambda: self._train("sgclip"),
                     latents),
            training("planner", "train graph -> boxes, if there are any", self._plan, latents),
            training("denoiser", "train the video U-Net", lambda: self._train("denoiser"), latents,
                     self._weights("sgclip")),
            Stage("bundle", "gather the model", self._export, [at("model")], config.sampling,
                  list(map(self._weights, ("autoencoder", "sgclip", "planner", "denoiser")))),
            Stage("report", "generate from unseen graphs, and score", self._report,
                  [at("results.json"), at("report.html"), at("plots")], config.evaluation,
                  [at("model")]),
        ]
        # fmt: on

    def closing_words(self) -> str:
        return f"Watch: {self.at('report.html')}\nModel: {self.at('model')}"

    @cached_property
    def videos(self) -> list[Video]:
        listed, own = (
            list(progress(self.corpus.videos(self.config.clip), "reading graphs")),
            self.config.split,
        )
        ids, given = [each.id for each in listed], [each.split for each in listed]
        splits = fill_splits(ids, given, [()] * len(ids), own.valid, own.test, own.most_videos)
        if absent := [name for name in SPLITS if not Counter(splits)[name]]:
            raise InputError(f"{self.run.corpus}: its {len(ids)} videos leave none for {absent[0]}")
        return [replace(each, split=split) for each, split in zip(listed, splits, strict=True)]

    def _weights(self, name: str) -> Path:
        return self.at(name, "weights.safetensors")

    def _training(self, name: str) -> Training:
        config, part = self.config, getattr(self.config, name)
        task, arch = {
            "autoencoder": ("frame_coding", "frame_vae"),
            "sgclip": ("sgclip", "sgclip"),
            "planner": ("layout_planning", "layout_planner"),
            "denoiser": ("video_diffusion", "video_unet"),
        }[name]
        model = {"task": task, "arch": arch, **asdict(part.model), "criterion": "named_losses"}
        model |= asdict(config.encoder) if name in ("sgclip", "denoiser") else {}
        if name == "denoiser":
            model |= {
                "inflate": part.model.inflate or None,
                "encoder_weights": self._weights("sgclip"),
            }
            model |= (
                {"store_ema": True, "ema_fp32": True, "ema_decay": part.ema_decay}
                if part.ema_decay
                else {}
            )
        model["ddp_backend"] = "legacy_ddp"  # Some weights get no gradient.
        return Training(self.at(), self.at(name), model, part.training, config.seed, self.run)

    def _sample(self) -> None:
        import torch

        rng, sample = np.random.default_rng(self.config.seed), {}
        for split, wanted in (
            ("train", self.config.autoencoder.frames),
            ("valid", _CALIBRATION_FRAMES),
        ):
            own = [each for each in self.videos if each.split == split]
            chosen = [own[each] for each in rng.permutation(len(own))[: 1 + wanted // 2]]
            share = -(-wanted // len(chosen))
            read = progress(
                in_threads(lambda each: each.frames(), chosen, self.run.jobs),
                "sampling",
                len(chosen),
            )
            sample[split] = torch.tensor(
                np.concatenate([each[rng.permutation(len(each))[:share]] for each in read])
            )
        save_tensors(self.at("frames.safetensors"), sample)

    def _autoencode(self) -> None:
        from diffusers import AutoencoderKL

        from transmodal.video.autoencoder import Autoencoder, new_vae

        part = self.config.autoencoder
        if part.pretrained:
            network = Autoencoder(hub.diffusers_part(AutoencoderKL, part.pretrained, "vae"))
        else:
            (training := self._training("autoencoder")).start()
            fill(
                network := Autoencoder(new_vae(part.model)), training.weights(), training.checkpoint
            )
        frames = load_tensors(self.at("frames.safetensors"), "train")[0]["train"]
        network.eval().to(pick_device()).calibrate(
            frames[:: 1 + len(frames) // _CALIBRATION_FRAMES].numpy()
        )
        write_json(self.at("autoencoder", "vae.json"), hub.diffusers_config(network.vae))
        save_tensors(self._weights("autoencoder"), network.cpu().state_dict())

    def _autoencoder(self) -> Autoencoder:
        from diffusers import AutoencoderKL

        from transmodal.video.autoencoder import Autoencoder

        network = Autoencoder(
            AutoencoderKL.from_config(read_json(self.at("autoencoder", "vae.json")))
        )
        fill(network, load_tensors(self._weights("autoencoder"))[0], self._weights("autoencoder"))
        return network.eval().to(pick_device())

    def _encode(self) -> None:
        from transmodal.video.store import fill_store

        encoder = self._image_encoder(self.config.sgclip.image_encoder.model, pick_device())
        fill_store(
            self.at("latents"),
            self.videos,
            self.config.clip,
            self._autoencoder(),
            encoder,
            self.run.jobs,
        )

    @cached_property
    def _store(self) -> Store:
        from transmodal.video.store import Store

        return Store(self.at("latents"))

    def _train(self, name: str) -> None:
        (training := self._training(name)).start()
        save_tensors(self._weights(name), training.weights())

    def _plan(self) -> None:
        if self._store.summary.has_boxes:
            self._train("planner")
        self.at("planner").mkdir(exist_ok=True)

    def _export(self) -> None:
        from transmodal.video.denoiser import new_unet

        config, store = self.config, self._store
        unet = new_unet(
            config.denoiser.model, store.channels("latents"), config.encoder.graph_width
        )
        description = Description(
            config.clip,
            store.vocabulary,
            config.sampling,
            config.encoder,
            config.sgclip.image_encoder,
            store.channels(store.feature_name),
            config.sgclip.model,
            config.planner.model if store.summary.has_boxes else None,
            replace(config.denoiser.model, inflate=""),
            read_json(self.at("autoencoder", "vae.json")),
            hub.diffusers_config(unet),
        )
        if not self.at("model").exists():
            with new_bundle(self.at("model"), "video", {"video": asdict(description)}) as folder:
                for name in (
                    "autoencoder",
                    "sgclip",
                    "denoiser",
                    *["planner"] * store.summary.has_boxes,
                ):
                    shutil.copyfile(self._weights(name), folder / f"{name}.safetensors")

    def _report(self) -> None:
        from transmodal.recipes.video.reporting import write_report

        trainings = {
            name: self._training(name) for name in ("autoencoder", "sgclip", "planner", "denoiser")
        }
        losses = {
            name: each.losses() for name, each in trainings.items() if each.checkpoint.exists()
        }
        write_report(
            self.experiment, self.run.name, self.corpus, self.videos, self.config.evaluation, losses
        )
