"""The one diffusion helper: a cosine schedule, its training loss, and DDIM.

Networks predict the velocity (Salimans and Ho, 2022). The loss equals that of predicting the noise
with min-SNR weights (Hang et al., 2023), but the clean estimate stays sound at every noise level.
"""

from collections.abc import Callable

import torch
from torch import Tensor

# Takes noisy examples and the step of each.
Predict = Callable[[Tensor, Tensor], Tensor]

_MOST_SNR = 5.0


class Diffusion:
    def __init__(self, steps: int) -> None:
        from diffusers.schedulers.scheduling_ddim import DDIMScheduler

        self.steps = steps
        self._scheduler = DDIMScheduler(
            steps,
            beta_schedule="squaredcos_cap_v2",
            prediction_type="v_prediction",
            clip_sample=False,
        )

    def signal_share(self, steps: Tensor) -> Tensor:
        """Of the variance, after each number of steps."""
        share: Tensor = self._scheduler.alphas_cumprod.to(steps.device)[steps]
        return share

    def noised(self, clean: Tensor, noise: Tensor, steps: Tensor) -> Tensor:
        noisy: Tensor = self._scheduler.add_noise(clean, noise, steps)
        return noisy

    def errors(
        self, predict: Predict, clean: Tensor, weighted: bool = True
    ) -> tuple[Tensor, Tensor]:
        """Squared errors and the clean estimate, each example at a random step.

        The weights neglect the noisiest steps, on which sampling in few steps relies most.
        """
        steps = torch.randint(1, self.steps, (len(clean),), device=clean.device)
        noise = torch.randn_like(clean)
        noisy = self.noised(clean, noise, steps)
        velocity = predict(noisy, steps)
        share = self.signal_share(steps).view(-1, *[1] * (clean.dim() - 1))
        weight = (share / (1 - share)).clamp(max=_MOST_SNR) * (1 - share) if weighted else 1
        wanted = self._scheduler.get_velocity(clean, noise, steps)
        estimate = share.sqrt() * noisy - (1 - share).sqrt() * velocity
        return weight * (velocity - wanted) ** 2, estimate

    def denoised(self, predict: Predict, noisy: Tensor, start: int, stride: int = 1) -> Tensor:
        """Deterministic DDIM from step `start`. `stride` must divide the number of steps."""
        self._scheduler.set_timesteps(self.steps // stride)
        clean = noisy
        for step in range(start, 0, -stride):
            velocity = predict(noisy, torch.full((len(noisy),), step, device=noisy.device))
            noisy, clean = self._scheduler.step(velocity, step, noisy, return_dict=False)
        return clean

    def sampled(self, predict: Predict, noise: Tensor, count: int) -> Tensor:
        """From pure noise, in `count` even steps."""
        stride = -(-self.steps // count)
        return self.denoised(predict, noise, self.steps - 1, stride)
