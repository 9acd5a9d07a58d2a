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
        count = min(_NEIGHBOURS + 1, len(centroids))
        nearest = torch.cdist(centroids, centroids).topk(count, largest=False).indices[:, 1:]
        self._neighbours = nearest + FIRST_UNIT

    def source(self, tokens: Tensor) -> Tensor:
        return self._applied(tokens, self._settings.source_mask)

    def history(self, tokens: Tensor) -> Tensor:
        """Noise on what the decoder has said so far makes it listen to the source."""
        return self._applied(tokens, self._settings.history_mask)

    def _applied(self, tokens: Tensor, masked_share: float) -> Tensor:
        device, span = tokens.device, self._settings.mask_span
        is_unit = (tokens >= FIRST_UNIT) & (tokens < self._mask)
        choice = torch.randint(self._neighbours.shape[1], tokens.shape, device=device)
        similar = self._neighbours.to(device)[(tokens - FIRST_UNIT) * is_unit, choice]
        swapped = torch.rand(tokens.shape, device=device) < self._settings.unit_swap
        # Spans overlap, so this is the rate of starts that covers `masked_share` of the units.
        starts = torch.rand(tokens.shape, device=device) < 1 - (1 - masked_share) ** (1 / span)
        masked = functional.pad(starts, (span - 1, 0)).unfold(1, span, 1).any(dim=2)
        return torch.where(swapped & is_unit, similar, tokens).masked_fill(
            masked & is_unit, self._mask
        )
