"""Training noise for unit sequences, which keeps a model from learning them by heart."""

import torch
from torch import Tensor
from torch.nn import functional

from transmodal.speech.settings import CorruptionSettings
from transmodal.speech.vocabulary import FIRST_UNIT, Vocabulary

_NEIGHBOURS = 5


class Corruption:
    def __init__(
        self, settings: CorruptionSettings, vocabulary: Vocabulary, centroids: Tensor
    ) -> None:
        self._settings, self._mask = settings, vocabulary.mask
        centroids = vocabulary.sounds(centroids)
        count = min(_NEIGHBOURS + 1, len(centroids))
        nearest = torch.cdist(centroids, centroids).topk(count, largest=False).indices[:, 1:]
        self._neighbours = nearest + FIRST_UNIT

    def source(self, source: Tensor) -> Tensor:
        """Tokens [batch, time], or frames [batch, time, width], which get SpecAugment's masks."""
        share, span = self._settings.source_mask, self._settings.mask_span
        if source.dim() == 2:
            return self._applied(source, share)
        times = _spans(source[:, :, 0], share, 2 * span)[:, :, None]
        bands = _spans(source[:, 0], share, 2 * span)[:, None]
        return torch.where(times | bands, source * 1e-3, source)  # Zeros would be padding.

    def history(self, tokens: Tensor) -> Tensor:
        """Noise on what the decoder has said so far makes it listen to the source."""
        return self._applied(tokens, self._settings.history_mask)

    def _applied(self, tokens: Tensor, masked_share: float) -> Tensor:
        device = tokens.device
        is_unit = (tokens >= FIRST_UNIT) & (tokens < self._mask)
        choice = torch.randint(self._neighbours.shape[1], tokens.shape, device=device)
        similar = self._neighbours.to(device)[(tokens - FIRST_UNIT) * is_unit, choice]
        swapped = torch.rand(tokens.shape, device=device) < self._settings.unit_swap
        masked = _spans(tokens, masked_share, self._settings.mask_span)
        return torch.where(swapped & is_unit, similar, tokens).masked_fill(
            masked & is_unit, self._mask
        )


def _spans(like: Tensor, share: float, span: int) -> Tensor:
    # Spans overlap, so this is the rate of starts that covers `share` of the steps.
    starts = torch.rand(like.shape, device=like.device) < 1 - (1 - share) ** (1 / span)
    return functional.pad(starts, (span - 1, 0)).unfold(1, span, 1).any(dim=2)
