"""The sizes of DiffNorm's two networks, and how it denoises."""

from dataclasses import dataclass

from transmodal.config import Settings


@dataclass
class StackShape(Settings):
    width: int = 128
    heads: int = 4
    convolution_layers: int = 2
    attention_layers: int = 1

    def check(self) -> None:
        self.require_positive("heads")
        if self.width % (2 * self.heads) or self.width < 4:
            raise ValueError("width must be a multiple of twice the heads, and at least 4")


@dataclass
class VaeShape(StackShape):
    latent: int = 16

    def check(self) -> None:
        super().check()
        self.require_positive("latent")


@dataclass
class DenoiserShape(StackShape):
    steps: int = 200


@dataclass(frozen=True)
class Noise:
    start: int  # The step T from which to denoise.
    # Scales the added noise. At 1 a perfect denoiser returns speech as varied as it was given;
    # less favours the commoner way to say each word.
    temperature: float

    def __str__(self) -> str:
        return f"step {self.start}, temperature {self.temperature:g}"


@dataclass
class DenoisingSettings(Settings):
    """Validation chooses a start and a temperature."""

    starts: list[int]
    temperatures: list[float]
    stride: int  # Steps that DDIM takes at once.

    def check(self) -> None:
        self.require_positive("stride")
        if min(self.starts, default=0) < 1 or min(self.temperatures, default=-1) < 0:
            raise ValueError("starts must list steps above 0, and temperatures numbers from 0")

    def candidates(self) -> list[Noise]:
        return [Noise(start, each) for each in self.temperatures for start in self.starts]
