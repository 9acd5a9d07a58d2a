"""The video generator, as `transmodal.load` returns it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers import AutoencoderKL, UNetMotionModel
from torch import Tensor, nn

from transmodal import registry
from transmodal.bundle import Bundle, fill, load_tensors
from transmodal.config import validate
from transmodal.files import atomic_file
from transmodal.pictures import Pixels, enlarged, read_picture, write_mp4
from transmodal.runtime import pick_device, progress
from transmodal.video.autoencoder import Autoencoder
from transmodal.video.denoiser import Denoiser
from transmodal.video.description import Description, check_length
from transmodal.video.graphs import Graph, GraphLike, read_graph
from transmodal.video.planner import Planner
from transmodal.video.settings import Sampling
from transmodal.video.sgclip import SgClip
from transmodal.video.windows import Window, Windows

Picture = str | os.PathLike[str] | Pixels


class VideoGenerator:
    def __init__(self, bundle: Bundle, device: str | None = None, **sampling: Any) -> None:
        """`sampling` may replace the bundle's `steps` and `guidance`."""
        self.about = about = Description.of(bundle)
        chosen = {name: value for name, value in sampling.items() if value is not None}
        self.sampling = validate(Sampling, asdict(about.sampling) | chosen, "sampling")
        self.clip, self._folder, self._device = about.clip, bundle.folder, pick_device(device)
        self.autoencoder = self._filled(
            Autoencoder(AutoencoderKL.from_config(about.vae)), "autoencoder"
        )
        unet = UNetMotionModel.from_config(about.unet)
        self.denoiser = self._filled(
            Denoiser(unet, about.denoiser, about.encoder, about.vocabulary), "denoiser"
        )
        side = self.clip.size // self.autoencoder.shrink
        self.latent_shape = (len(self.autoencoder.centre), side, side)
        self.planner = None
        if about.planner:
            planner = Planner(
                about.planner, about.vocabulary, self.clip.frames, self.latent_shape[0]
            )
            self.planner = self._filled(planner, "planner")

    def _filled[M: nn.Module](self, network: M, name: str) -> M:
        path = self._folder / f"{name}.safetensors"
        fill(network, load_tensors(path)[0], path)
        return network.eval().requires_grad_(False).to(self._device)

    def generate(
        self,
        graph: GraphLike,
        frames: int | None = None,
        first_frame: Picture | None = None,
        seed: int = 0,
    ) -> Pixels:
        """[frame, row, column, colour]"""
        return np.concatenate(list(self.stream(graph, frames, first_frame, seed)))

    def stream(
        self,
        graph: GraphLike,
        frames: int | None = None,
        first_frame: Picture | None = None,
        seed: int = 0,
    ) -> Iterator[Pixels]:
        """A few frames at a time. By default it ends one clip after the last keyframe."""
        graph = read_graph(graph)
        last = max([graph.scenes[-1].frame, *map(max, graph.boxes.values())])
        first = None if first_frame is None else read_picture(first_frame, self.clip.size)[None]
        length = last + self.clip.frames if frames is None else frames
        return (each[0] for each in self.chunks([graph], length, first, seed))

    def write(
        self, graph: GraphLike, path: str | os.PathLike[str], scale: int = 1, **options: Any
    ) -> None:
        """As an MP4 file, `scale` times as large. The options are those of `generate`."""
        frames = (
            frame for each in self.stream(graph, **options) for frame in enlarged(each, scale)
        )
        with atomic_file(Path(path)) as partial, partial.open("wb") as file:
            write_mp4(file, frames, self.clip.rate)

    def windows(self, graphs: Sequence[Graph], start: int = 0) -> Windows:
        vocabulary = self.about.vocabulary
        return Windows.of(
            [Window.of(each, vocabulary, start, self.clip.frames) for each in graphs], self._device
        )

    @torch.no_grad()
    def chunks(
        self,
        graphs: Sequence[Graph],
        frames: int,
        first_frames: Pixels | None = None,
        seed: int = 0,
    ) -> Iterator[Pixels]:
        """The next frames of all the graphs' videos. Only a chunk's last frames outlive it."""
        check_length(frames)
        for graph in graphs:
            self.about.vocabulary.check(graph)
        generator, clip = torch.Generator().manual_seed(seed % 2**63), self.clip

        def noise(*shape: int) -> Tensor:
            return torch.randn(shape, generator=generator).to(self._device)

        known, boxes, made = noise(len(graphs), 0, *self.latent_shape), None, 0
        if first_frames is not None:
            known, made = self.autoencoder.encode(first_frames)[:, None], 1
            yield first_frames[:, None]
        with progress(None, "generating", frames) as bar:
            while made < frames:
                count = known.shape[1]
                windows = self.windows(graphs, made - count)
                if self.planner is not None:
                    windows = self._planned(
                        self.planner,
                        windows,
                        known,
                        boxes,
                        noise(self.sampling.plans * len(graphs), *windows.boxes.shape[1:]),
                    )
                drawn = noise(len(graphs), clip.frames, *self.latent_shape)
                latents = self.denoiser.sample(
                    windows, drawn, known, self.sampling.steps, self.sampling.guidance
                )
                new = latents[:, count : count + frames - made]
                pixels = self.autoencoder.decode(new.flatten(0, 1))
                yield pixels.reshape(*new.shape[:2], *pixels.shape[1:])
                known, boxes = latents[:, -clip.overlap :], windows.boxes[:, -clip.overlap :]
                made += new.shape[1]
                bar.update(made - bar.n)

    @staticmethod
    def _planned(
        planner: Planner, windows: Windows, known: Tensor, boxes: Tensor | None, noise: Tensor
    ) -> Windows:
        start = windows.boxes[:, : known.shape[1]]
        if boxes is not None:
            start.copy_(boxes)
        elif known.shape[1]:
            found = planner.locator(windows.words, known[:, 0])[:, None]
            start.copy_(found.where(start.isnan() & windows.visible[:, :1, :, None], start))
        return windows._replace(boxes=planner.plan(windows, noise))

    @cached_property
    def _matching(self) -> tuple[SgClip, Any]:
        about = self.about
        network = SgClip(about.sgclip, about.encoder, about.vocabulary, about.feature_channels)
        encoder = registry.get("image_encoders", about.image_encoder.kind)
        return self._filled(network, "sgclip"), encoder(about.image_encoder.model, self._device)

    def graph_vectors(self, graphs: Sequence[GraphLike]) -> Tensor:
        """SGClip's unit vectors, to compare with `clip_vectors`."""
        read = list(map(read_graph, graphs))
        for graph in read:
            self.about.vocabulary.check(graph)
        return self._matching[0].graph_vectors(self.windows(read)).cpu()

    def clip_vectors(self, clips: Sequence[Pixels] | Pixels) -> Tensor:
        network, encoder = self._matching
        features = (encoder(each, self.autoencoder.encode(each))[None] for each in clips)
        return torch.cat([network.clip_vectors(each).cpu() for each in features])
