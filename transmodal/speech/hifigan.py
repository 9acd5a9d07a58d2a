"""The published unit HiFi-GAN generator (Polyak et al., 2021), with its duration predictor."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from transmodal.media import Waveform
from transmodal.nn import fast_convolutions
from transmodal.runtime import on_each_core
from transmodal.speech.settings import HifiGanShape
from transmodal.speech.vocoder import LONGEST_UNIT_FRAMES, frame_owners
from transmodal.speech.waveform import WaveformVocoder
from transmodal.units.sequences import Integers, UnitKind

SLOPE = 0.1
_LAST_SLOPE = 0.01  # An accident of the original that all its checkpoints depend on.


def _convolution(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Module:
    layer = nn.Conv1d(inputs, outputs, kernel, dilation=dilation, padding=kernel // 2 * dilation)
    normalised: nn.Module = weight_norm(layer)
    return normalised


class _DurationPredictor(nn.Module):
    def __init__(self, width: int, hidden: int, kernel: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv1d(inputs, hidden, kernel, padding=kernel // 2) for inputs in (width, hidden)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in range(2))
        self.output = nn.Linear(hidden, 1)

    def forward(self, x: Tensor, valid: Tensor) -> Tensor:
        """log(1 + frames) of each unit."""
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            x = norm(convolution((x * valid[:, :, None]).mT).mT.relu())
            x = functional.dropout(x, 0.5, self.training)
        result: Tensor = self.output(x)[:, :, 0]
        return result


class _Residual(nn.Module):
    def __init__(self, channels: int, kernel: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.wide = nn.ModuleList(_convolution(channels, channels, kernel, d) for d in dilations)
        self.near = nn.ModuleList(_convolution(channels, channels, kernel) for _ in dilations)

    def forward(self, x: Tensor) -> Tensor:
        for wide, near in zip(self.wide, self.near, strict=True):
            x = near(functional.leaky_relu_(wide(functional.leaky_relu(x, SLOPE)), SLOPE)).add_(x)
        return x


class HifiGanVocoder(WaveformVocoder):
    Shape = HifiGanShape
    fairseq_arch = "hifigan_vocoder"

    def __init__(self, shape: HifiGanShape, kind: UnitKind, voice_width: int) -> None:
        super().__init__()
        self.segment_frames = shape.segment_frames
        self.embedding = nn.Embedding(kind.count, shape.width)
        # Uncollapsed units carry their own timing; predicting it again would stretch the speech.
        sizes = shape.width, shape.duration_width, shape.duration_kernel
        self.duration = _DurationPredictor(*sizes) if kind.collapsed else None
        self.speaker = nn.Linear(voice_width, shape.width) if voice_width else None
        joined = 2 if voice_width or shape.fixed_speaker else 1
        self.fixed_speaker = nn.Parameter(torch.zeros(shape.width)) if shape.fixed_speaker else None
        self.first = _convolution(joined * shape.width, shape.channels, 7)
        self.upsamplers, self.residuals = nn.ModuleList(), nn.ModuleList()
        channels = shape.channels
        for rate, kernel in zip(shape.rates, shape.upsample_kernels, strict=True):
            layer = nn.ConvTranspose1d(channels, channels // 2, kernel, rate, (kernel - rate) // 2)
            channels //= 2
            self.upsamplers.append(weight_norm(layer))
            self.residuals.extend(_Residual(channels, k, shape.dilations) for k in shape.kernels)
        self.last = _convolution(channels, 1, 7)

    def _spread(self, embedded: Tensor, durations: Tensor, voices: Tensor) -> Tensor:
        owners = frame_owners(durations)[:, :, None]
        frames = embedded.gather(1, owners.expand(-1, -1, embedded.shape[2]))
        speaker = self.speaker(voices)[:, None] if self.speaker else self.fixed_speaker
        return frames if speaker is None else torch.cat([frames, speaker.expand_as(frames)], dim=2)

    def condition(self, units: Tensor, durations: Tensor, voices: Tensor) -> tuple[Tensor, Tensor]:
        embedded, valid = self.embedding(units), durations > 0
        loss = embedded.new_zeros(())
        if self.duration:
            predicted = self.duration(embedded, valid)[valid].float()
            loss = functional.mse_loss(predicted, durations[valid].log1p())
        return self._spread(embedded, durations, voices), loss

    def generate(self, frames: Tensor) -> Tensor:
        x, kernels = self.first(frames.mT), len(self.residuals) // len(self.upsamplers)
        for stage, upsampler in enumerate(self.upsamplers):
            x = upsampler(functional.leaky_relu(x, SLOPE))
            branches = self.residuals[stage * kernels : (stage + 1) * kernels]
            x = reduce(torch.add, (branch(x) for branch in branches)) / kernels
        samples: Tensor = self.last(functional.leaky_relu(x, _LAST_SLOPE))[:, 0].tanh()
        return samples

    def for_inference(self, bfloat16: bool = False) -> HifiGanVocoder:
        fast_convolutions.replace_weight_normed(self)
        if bfloat16:  # The last layer stays exact, or samples would have only eight bits.
            for part in (self.upsamplers, self.residuals):
                part.to(torch.bfloat16)
        return self.eval()

    def speak(self, sequences: Sequence[Integers], voice: Tensor) -> list[Waveform]:
        device = self.embedding.weight.device
        rows = (torch.as_tensor(units, dtype=torch.long, device=device) for units in sequences)
        return on_each_core(
            lambda units: self._say(units[None], voice.to(device)[None]), list(rows)
        )

    @torch.inference_mode()
    def _say(self, units: Tensor, voice: Tensor) -> Waveform:
        embedded, durations = self.embedding(units), torch.ones_like(units)
        if self.duration:
            predicted = self.duration(embedded, durations).expm1().round()
            durations = predicted.clamp(1, LONGEST_UNIT_FRAMES).long()
        return self.generate(self._spread(embedded, durations, voice))[0].cpu().numpy()
