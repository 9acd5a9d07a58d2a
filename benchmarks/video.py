"""Generating clips, against a plain diffusers loop of 50 DDIM steps on the same weights.

It needs `--exp`, a finished shapes/video experiment. Both use its planner, VAE and guidance.
"""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from timing import race

import transmodal
from transmodal.local.moving_shapes import random_graph
from transmodal.pictures import Pixels
from transmodal.scoring.bootstrap import percent
from transmodal.video.detector import adherence
from transmodal.video.graphs import Graph
from transmodal.video.system import VideoGenerator

_CLIPS = 100


@torch.no_grad()
def _plain_loop(system: VideoGenerator, graphs: Sequence[Graph]) -> Pixels:
    scheduler = DDIMScheduler(
        beta_schedule="squaredcos_cap_v2",
        prediction_type="v_prediction",
        clip_sample=False,
        timestep_spacing="trailing",
    )
    scheduler.set_timesteps(50)
    generator, windows = torch.Generator().manual_seed(0), system.windows(graphs)
    assert system.planner is not None
    device = windows.boxes.device
    shape = (system.sampling.plans * len(graphs), *windows.boxes.shape[1:])
    boxes = system.planner.plan(windows, torch.randn(shape, generator=generator).to(device))
    latents = torch.randn(
        len(graphs), system.clip.frames, *system.latent_shape, generator=generator
    ).to(device)
    none, guidance = torch.zeros(len(graphs), device=device), system.sampling.guidance
    conditions = [
        system.denoiser.conditions(windows._replace(boxes=boxes), latents, none, none == flag)
        for flag in ([0] if guidance == 1 else [0, 1])
    ]
    for step in scheduler.timesteps:
        told, *untold = (
            system.denoiser.unet(
                torch.cat([latents, more], 2).transpose(1, 2), step, context.flatten(0, 1)
            ).sample.transpose(1, 2)
            for more, context in conditions
        )
        velocity = untold[0].lerp(told, guidance) if untold else told
        latents = scheduler.step(velocity, step, latents, return_dict=False)[0]
    pixels = system.autoencoder.decode(latents.flatten(0, 1))
    return pixels.reshape(len(graphs), -1, *pixels.shape[1:])


def _ours(system: VideoGenerator, graphs: Sequence[Graph]) -> Pixels:
    return next(system.chunks(graphs, system.clip.frames))


def run(arguments: Namespace) -> dict[str, Any]:
    if arguments.exp is None:
        raise SystemExit("video needs --exp, a finished shapes/video experiment")
    model, rng = arguments.exp / "model", np.random.default_rng(7)
    results: dict[str, dict[str, Any]] = {"ratios": {}, "seconds": {}}
    system, graphs = (
        transmodal.load(model, device=arguments.device),
        [random_graph(rng, "test") for _ in range(_CLIPS)],
    )
    for case, chosen in (("one_clip", graphs[:1]), (f"{_CLIPS}_clips", graphs)):
        rivals = {
            "ours": partial(_ours, system, chosen),
            "peer": partial(_plain_loop, system, chosen),
        }
        seconds, clips = race(rivals, arguments.repeats if len(chosen) == 1 else 1)
        results["seconds"][case] = seconds
        results["ratios"][case] = round(seconds["peer"] / seconds["ours"], 2)
    results["relation_accuracy"] = {
        name: round(percent(list(map(adherence, own, graphs, strict=True))).score, 1)
        for name, own in clips.items()
    }
    return results
