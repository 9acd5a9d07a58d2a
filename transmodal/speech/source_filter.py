"""A vocoder that learns in minutes: it predicts pitch and a spectral envelope for every 10 ms.

Harmonics and noise shaped by the envelope make the waveform, so there is no phase to learn.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from transmodal.media import SAMPLE_RATE, Waveform
from transmodal.nn.convolution import ConvolutionStack
from transmodal.nn.muon import mark_matrices
from transmodal.nn.spectra import HOP, mel_filters, stft, track_pitch
from transmodal.pauses import FRAME
from transmodal.speech.settings import SourceFilterShape
from transmodal.speech.vocoder import UnitFront, Vocoder, duration_loss
from transmodal.units.sequences import Integers, UnitKind

_ANALYSIS_SIZE = 320
_SYNTHESIS_SIZE = 512
_BANDS = 64
_STEPS_PER_FRAME = FRAME // HOP
_FLOOR = 1e-3  # Amplitudes below this are inaudible beside speech, so not worth learning.
_TYPICAL_PITCH = 150.0


class SourceFilterVocoder(Vocoder):
    Shape = SourceFilterShape
    fairseq_arch = "source_filter_vocoder"
    fairseq_criterion = "vocoder_loss"

    def __init__(self, shape: SourceFilterShape, kind: UnitKind, voice_width: int) -> None:
        super().__init__()
        self._borrowed_share = shape.borrowed_voices
        self.front = UnitFront(shape, kind, voice_width)
        self.frames = ConvolutionStack(shape.width, shape.frame_layers, 5, shape.dropout)
        self.norm = nn.LayerNorm(shape.width)
        self.output = nn.Linear(shape.width, _STEPS_PER_FRAME * (_BANDS + 2))
        mark_matrices(self.front.context, self.frames)

    def start_from_codebook(self, centroids: Tensor) -> None:
        self.front.start_from_codebook(centroids)

    def _predict(self, frames: Tensor, valid: Tensor) -> Tensor:
        """For each 10 ms step: log pitch, the logit of being voiced, then the log envelope."""
        steps: Tensor = self.output(self.norm(self.frames(frames, valid)))
        return steps.reshape(len(frames), -1, _BANDS + 2).float()

    def forward(
        self, units: Tensor, durations: Tensor, voices: Tensor, waveforms: Tensor
    ) -> dict[str, Tensor]:
        """Mean losses on a batch, in which padding has duration 0."""
        lenders = torch.arange(len(units), device=units.device)
        if self.training and self._borrowed_share:
            borrows = torch.rand(len(units), device=units.device) < self._borrowed_share
            lenders = torch.where(borrows, lenders.roll(1), lenders)
        states, expected = self.front(units, durations > 0, voices[lenders])
        frames, valid = self.front.spread(states, durations)
        kept = valid.repeat_interleave(_STEPS_PER_FRAME, dim=1)
        predicted = self._predict(frames, valid)[kept]
        with torch.autocast(waveforms.device.type, enabled=False):
            envelope, pitch, voiced = (
                part[:, : kept.shape[1]] for part in _analyse(waveforms.float())
            )
        envelope, pitch = _lent(envelope, (pitch / _TYPICAL_PITCH).log(), voiced, lenders)
        envelope, pitch, voiced = envelope[kept], pitch[kept], voiced[kept]
        pitch_error = (predicted[:, 0] - pitch).abs()
        return {
            "envelope": functional.l1_loss(predicted[:, 2:], envelope),
            "pitch": 0.3 * (pitch_error * voiced).mean(),
            "voicing": 0.1 * functional.binary_cross_entropy_with_logits(predicted[:, 1], voiced),
            "duration": 0.1 * duration_loss(expected, durations),
        }

    @torch.inference_mode()
    def speak(self, sequences: Sequence[Integers], voice: Tensor) -> list[Waveform]:
        frames, valid = self.front.infer(sequences, voice)
        counts = (valid.sum(dim=1) * _STEPS_PER_FRAME).tolist()
        predicted = zip(self._predict(frames, valid), counts, strict=True)
        return [_synthesise(steps[:count]).cpu().numpy() for steps, count in predicted]


def _lent(
    envelope: Tensor, pitch: Tensor, voiced: Tensor, lenders: Tensor
) -> tuple[Tensor, Tensor]:
    """Each row's log envelope and pitch, moved to the timbre and mean pitch of its lender."""
    weights = functional.normalize(voiced, p=1, dim=1)[:, None]
    means = weights @ torch.cat([pitch[:, :, None], envelope], dim=2)
    change = means[lenders] - means
    # Only the broad shape: the peaks of a mean spectrum would pass for formants.
    timbre = functional.avg_pool1d(change[:, :, 1:], 21, 1, 10, count_include_pad=False)
    loudness = ((envelope + 3) / 2).clamp(max=1)  # Silence stays silent in any voice.
    moved = envelope + loudness * (timbre - timbre.mean(dim=2, keepdim=True))
    return moved.clamp(min=-3), pitch + change[:, :, 0]


def _analyse(waveforms: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The log envelope [batch, steps, bands], the pitch, and 1 where speech is voiced."""
    bands = mel_filters(_ANALYSIS_SIZE, _BANDS).to(waveforms.device)
    power = (bands / bands.sum(dim=1, keepdim=True)) @ stft(
        waveforms, _ANALYSIS_SIZE
    ).abs().square()
    amplitude = (power.mT / (3 / 8 * _ANALYSIS_SIZE)).sqrt()  # White noise of variance 1 gives 1.
    pitch, periodicity = track_pitch(waveforms)
    return (amplitude / _FLOOR).log1p() - 3, pitch, (periodicity > 0.55).float()


def _synthesise(steps: Tensor) -> Tensor:
    # One step more makes the waveform exactly as long as its frames.
    steps, length = torch.cat([steps, steps[-1:]]), len(steps) * HOP
    bands = mel_filters(_SYNTHESIS_SIZE, _BANDS).to(steps.device)
    levels = (_sharpened(steps[:, 2:]) + 3) @ (bands / bands.sum(dim=0).clamp(min=1e-9))
    envelope = _FLOOR * levels.expm1().clamp(min=0.05).T
    # Even voiced speech is mostly noise at the top of the spectrum.
    periodic = torch.linspace(3, 0.3, len(envelope), device=steps.device).clamp(max=1)[:, None]
    periodic = periodic * 0.6 * (steps[:, 1] - 1).sigmoid()
    noise = torch.randn(length, generator=torch.Generator().manual_seed(0)).to(steps.device)
    pulses = _pulses(_TYPICAL_PITCH * steps[:, 0].clamp(-1, 1).exp(), length)
    source = periodic.sqrt() * stft(pulses, _SYNTHESIS_SIZE) + (1 - periodic).sqrt() * stft(
        noise, _SYNTHESIS_SIZE
    )
    window = torch.hann_window(_SYNTHESIS_SIZE, device=steps.device)
    samples = torch.istft(source * _minimum_phase(envelope), _SYNTHESIS_SIZE, HOP, window=window)
    return samples / (samples.abs().max() / 0.95).clamp(min=1)


def _sharpened(levels: Tensor) -> Tensor:
    """A regression blurs onsets and formants; this gives back some of their contrast."""
    over_time = functional.avg_pool1d(levels.T, 5, 1, 2, count_include_pad=False).T
    over_bands = functional.avg_pool1d(levels, 9, 1, 4, count_include_pad=False)
    return levels + 0.5 * (levels - over_time) + 0.3 * (levels - over_bands)


def _pulses(pitch: Tensor, length: int) -> Tensor:
    """Equal harmonics of `pitch` up to 8 kHz, of variance 1, summed in closed form."""
    hertz = functional.interpolate(pitch[None, None].double(), length, mode="linear")[0, 0]
    half_phase = math.pi * ((hertz / SAMPLE_RATE).cumsum(dim=0) % 1) + 1e-9
    count = (SAMPLE_RATE / 2 / hertz).floor()
    harmonics = ((2 * count + 1) * half_phase).sin() / (2 * half_phase.sin()) - 0.5
    return (harmonics * (2 / count).sqrt()).float()


def _minimum_phase(magnitudes: Tensor) -> Tensor:
    """The filter that rings after each pulse and not before it, as a vocal tract does."""
    cepstrum = torch.fft.irfft(magnitudes.log(), dim=0)
    middle = len(cepstrum) // 2
    cepstrum[1:middle] *= 2
    cepstrum[middle + 1 :] = 0
    response: Tensor = torch.fft.rfft(cepstrum, dim=0).exp()
    return response
