"""A generator that stays at the frame rate, and ends in an inverse STFT, like Vocos (Siuzdak)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from transmodal.media import Waveform
from transmodal.nn.convolution import ConvolutionStack
from transmodal.nn.muon import mark_matrices
from transmodal.nn.spectra import HOP
from transmodal.pauses import FRAME
from transmodal.speech.settings import IstftShape
from transmodal.speech.vocoder import UnitFront, duration_loss
from transmodal.speech.waveform import WaveformVocoder
from transmodal.units.sequences import Integers, UnitKind

_SIZE = 4 * HOP
_BINS = _SIZE // 2 + 1
_LOUDEST = 5.0  # The log of a magnitude that no full-scale signal reaches.


class IstftVocoder(WaveformVocoder):
    Shape = IstftShape
    fairseq_arch = "istft_vocoder"

    def __init__(self, shape: IstftShape, kind: UnitKind, voice_width: int) -> None:
        super().__init__()
        self.segment_frames = shape.segment_frames
        self.front = UnitFront(shape, kind, voice_width)
        self.frames = ConvolutionStack(shape.width, shape.frame_layers, 5, shape.dropout)
        self.norm = nn.LayerNorm(shape.width)
        self.output = nn.Linear(shape.width, FRAME // HOP * 2 * _BINS)
        mark_matrices(self.front.context, self.frames)

    def start_from_codebook(self, centroids: Tensor) -> None:
        self.front.start_from_codebook(centroids)

    def condition(self, units: Tensor, durations: Tensor, voices: Tensor) -> tuple[Tensor, Tensor]:
        states, expected = self.front(units, durations > 0, voices)
        return self.front.spread(states, durations)[0], duration_loss(expected, durations)

    def generate(self, frames: Tensor) -> Tensor:
        return self._samples(self.frames(frames, frames.new_ones(frames.shape[:2])))

    def _samples(self, frames: Tensor) -> Tensor:
        steps = self.output(self.norm(frames)).float().view(len(frames), -1, 2, _BINS)
        length = steps.shape[1] * HOP
        levels, phases = steps[:, :, 0].clamp(max=_LOUDEST).exp(), steps[:, :, 1]
        spectra = torch.complex(levels * phases.cos(), levels * phases.sin())
        window = torch.hann_window(_SIZE, device=frames.device)
        return torch.istft(spectra.mT, _SIZE, HOP, window=window, length=length)

    @torch.inference_mode()
    def speak(self, sequences: Sequence[Integers], voice: Tensor) -> list[Waveform]:
        frames, valid = self.front.infer(sequences, voice)
        rows = zip(self.frames(frames, valid), valid.sum(dim=1).tolist(), strict=True)
        spoken = (self._samples(row[None, :count])[0] for row, count in rows)
        return [(each / each.abs().max().clamp(min=1)).cpu().numpy() for each in spoken]
