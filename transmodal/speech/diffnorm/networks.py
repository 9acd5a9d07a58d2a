"""A VAE over the features of a sentence's units, and a diffusion model of its latents."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.nn.convolution import ConvolutionStack
from transmodal.nn.diffusion import Diffusion
from transmodal.nn.muon import mark_matrices
from transmodal.nn.transformer import Block, attend_all, sinusoids
from transmodal.speech.diffnorm.settings import DenoiserShape, Noise, StackShape, VaeShape
from transmodal.speech.network import is_present

_KERNEL = 5


class _Stack(nn.Module):
    """Convolutions, then attention. A `shift` [batch, 1, width] is added before each."""

    def __init__(self, shape: StackShape, inputs: int, outputs: int, attends: bool = True) -> None:
        super().__init__()
        width = shape.width
        self.entry, self.exit = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.convolutions = ConvolutionStack(width, shape.convolution_layers, _KERNEL)
        self.blocks = nn.ModuleList(
            Block(width, shape.heads, 2 * width, activation=functional.gelu)
            for _ in range(shape.attention_layers * attends)
        )
        self.norm = nn.LayerNorm(width)
        mark_matrices(self.convolutions, self.blocks)

    def forward(self, x: Tensor, valid: Tensor, shift: Tensor | float = 0.0) -> Tensor:
        x = self.convolutions(self.entry(x) + shift, valid)
        if self.blocks:
            x = x + sinusoids(0, x.shape[1], x.shape[2], x.device).to(x.dtype)
        for block in self.blocks:
            x = block(x + shift, attend_all(valid))
        result: Tensor = self.exit(self.norm(x))
        return result


class UnitVae(nn.Module):
    """`features` are [batch, units, width], padded with 0."""

    def __init__(self, shape: VaeShape, feature_width: int, unit_count: int) -> None:
        super().__init__()
        self.latent = shape.latent
        self.encoder = _Stack(shape, feature_width, 2 * shape.latent, attends=False)
        self.decoder = _Stack(shape, shape.latent, feature_width)
        self.classifier = nn.Linear(feature_width, unit_count)

    @torch.no_grad()
    def start_from_codebook(self, centroids: Tensor) -> None:
        """The classifier begins as the codebook's own rule: the nearest centroid."""
        feature_length = centroids.shape[1] ** 0.5
        self.classifier.weight[:] = 2 * centroids
        self.classifier.bias[:] = -feature_length * centroids.square().sum(dim=1)

    def posterior(self, features: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log variance."""
        mean, log_variance = self.encoder(features, valid).float().chunk(2, dim=2)
        return mean, log_variance

    def units(self, latents: Tensor, valid: Tensor) -> Tensor:
        found: Tensor = self.classifier(self.decoder(latents, valid)).argmax(dim=2)
        return found

    def reconstruction_errors(
        self, latents: Tensor, features: Tensor, units: Tensor, valid: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The features' squared error, and the units' cross-entropy."""
        rebuilt = self.decoder(latents, valid)[valid]
        logits = self.classifier(rebuilt).float()
        return (
            functional.mse_loss(rebuilt.float(), features[valid].float()),
            functional.cross_entropy(logits, units[valid], label_smoothing=0.1),
        )

    def forward(self, features: Tensor, units: Tensor) -> dict[str, Tensor]:
        valid = is_present(features)
        mean, log_variance = self.posterior(features, valid)
        latents = _sample(mean, log_variance).to(features.dtype)
        squared, entropy = self.reconstruction_errors(latents, features, units, valid)
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance)[valid].sum(dim=1).mean() / 2
        return {"features": 10 * squared, "units": 0.1 * entropy, "divergence": 1e-4 * divergence}


def _sample(mean: Tensor, log_variance: Tensor) -> Tensor:
    return mean + (log_variance / 2).exp() * torch.randn_like(mean)


class Normaliser(nn.Module):
    """An unconditional denoiser of the latents of a frozen VAE."""

    centre: Tensor
    spread: Tensor

    def __init__(self, shape: DenoiserShape, vae: UnitVae) -> None:
        super().__init__()
        self.vae, self.diffusion = vae.requires_grad_(False), Diffusion(shape.steps)
        self.denoiser = _Stack(shape, vae.latent, vae.latent)
        width = self._width = shape.width
        self.time = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.register_buffer("centre", torch.zeros(vae.latent))
        self.register_buffer("spread", torch.ones(()))

    @torch.no_grad()
    def fit_scale(self, features: Tensor) -> None:
        """The schedule expects latents of variance 1, which so weak a prior does not give."""
        valid = is_present(features)
        latents = self.vae.posterior(features, valid)[0][valid]
        self.centre[:] = latents.mean(dim=0)
        self.spread.fill_((latents - self.centre).std())

    def _velocity(self, noisy: Tensor, steps: Tensor, valid: Tensor) -> Tensor:
        times = sinusoids(0, self.diffusion.steps, self._width, noisy.device)[steps, None]
        dtype = self.denoiser.entry.weight.dtype
        velocity: Tensor = self.denoiser(noisy.to(dtype), valid, self.time(times.to(dtype)))
        return velocity.float()

    def forward(self, features: Tensor, units: Tensor) -> dict[str, Tensor]:
        valid = is_present(features)
        latents = (_sample(*self.vae.posterior(features, valid)) - self.centre) / self.spread
        errors, clean = self.diffusion.errors(partial(self._velocity, valid=valid), latents)
        clean = (clean * self.spread + self.centre).to(features.dtype)
        squared, entropy = self.vae.reconstruction_errors(clean, features, units, valid)
        decoded = (50 * squared + entropy) / self.diffusion.steps
        return {"noise": errors[valid].mean(), "decoded": decoded}

    @torch.inference_mode()
    def normalise(
        self, features: Tensor, level: Noise, stride: int, rng: torch.Generator
    ) -> Tensor:
        """The units [batch, units] after noise is added and taken away."""
        start = level.start
        valid = is_present(features)
        latents = (self.vae.posterior(features, valid)[0] - self.centre) / self.spread
        noise = level.temperature * torch.randn(latents.shape, generator=rng).to(latents.device)
        noisy = self.diffusion.noised(latents, noise, torch.tensor([start], device=latents.device))
        clean = self.diffusion.denoised(partial(self._velocity, valid=valid), noisy, start, stride)
        return self.vae.units(clean * self.spread + self.centre, valid)
