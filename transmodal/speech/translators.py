"""Choosing a translator, and running one over many sentences."""

import logging
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from transmodal.runtime import in_sorted_batches, progress
from transmodal.speech.network import UnitNetwork
from transmodal.speech.parallel import MaskPredictor, OnePass
from transmodal.speech.settings import TranslatorShape
from transmodal.speech.translator import Translator
from transmodal.speech.vocabulary import PAD, Vocabulary

logger = logging.getLogger(__name__)

_DECODERS: dict[str, type[UnitNetwork]] = {
    "autoregressive": Translator,
    "cmlm": MaskPredictor,
    "ctc": OnePass,
}
_STEPS_TOGETHER = 3000


def build_translator(shape: TranslatorShape, vocabulary: Vocabulary) -> UnitNetwork:
    return _DECODERS[shape.decoder](shape, vocabulary)


def padded_sources(sources: Sequence[Tensor]) -> Tensor:
    return pad_sequence(list(sources), True, PAD if sources[0].dim() == 1 else 0)


def translate_all(
    network: UnitNetwork, sources: Sequence[Tensor], to: str, beam: int
) -> list[list[int]]:
    """The translated units of each source, which is tokens or frames."""
    device, vocabulary = network.target_embedding.weight.device, network.vocabulary

    def search(batch: list[Tensor]) -> list[list[int]]:
        tags, results = torch.full((len(batch),), vocabulary.tag(to), device=device), []
        for hypotheses in network.search(padded_sources(batch).to(device), tags, beam):
            best = next((each for each in hypotheses if not each.cut_short), hypotheses[0])
            results.append(vocabulary.units(best.tokens))
            if best.cut_short:
                logger.warning(
                    "a translation did not end, and was cut after %d units", len(results[-1])
                )
        bar.update(len(batch))
        return results

    with progress(None, "translating", len(sources)) as bar:
        return in_sorted_batches(search, sources, len, _STEPS_TOGETHER)
