"""Predicts a log spectrogram, and finds its phases by Griffin-Lim."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from transmodal.media import Waveform
from transmodal.nn.muon import mark_matrices
from transmodal.nn.spectra import griffin_lim, stft
from transmodal.speech.settings import FrameShape
from transmodal.speech.vocoder import UnitFront, Vocoder, duration_loss
from transmodal.units.sequences import Integers, UnitKind

_SIZE, _STEPS_A_FRAME = 512, 2
_BINS = _SIZE // 2 + 1


class GriffinLimVocoder(Vocoder):
    Shape = FrameShape  # The config's key `vocoder.model`.
    fairseq_arch = "griffin_lim_vocoder"
    fairseq_criterion = "spectral_loss"

    def __init__(self, shape: FrameShape, kind: UnitKind, voice_width: int) -> None:
        super().__init__()
        self.front = UnitFront(shape, kind, voice_width)
        self.output = nn.Linear(shape.width, _STEPS_A_FRAME * _BINS)
        mark_matrices(self.front.context)  # For `--optimizer muon`.

    def _spectra(self, frames: Tensor) -> Tensor:
        spectra: Tensor = self.output(frames).float()
        return spectra.view(len(frames), -1, _BINS)

    def forward(
        self, units: Tensor, durations: Tensor, voices: Tensor, waveforms: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The predicted and the real log spectra, and the loss of the durations."""
        states, expected = self.front(units, durations > 0, voices)
        frames, valid = self.front.spread(states, durations)
        real = (stft(waveforms, _SIZE).abs().mT[:, :-1] + 1e-3).log()
        valid = valid.repeat_interleave(_STEPS_A_FRAME, dim=1)
        return self._spectra(frames)[valid], real[valid], duration_loss(expected, durations)

    @torch.inference_mode()
    def speak(self, sequences: Sequence[Integers], voice: Tensor) -> list[Waveform]:
        rows = (self._spectra(self.front.infer([units], voice)[0])[0] for units in sequences)
        # The silent steps keep the shortest utterance longer than one window.
        spectrograms = (nn.functional.pad(row.T.exp(), (0, 4)) for row in rows)
        return [np.clip(griffin_lim(each).cpu().numpy(), -1, 1) for each in spectrograms]
