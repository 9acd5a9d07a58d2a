"""Joint CTC, attention and LM search at the CNVSRC size, beside ESPnet's `BatchBeamSearch`.

The weights are random and shared. So that a search ends as a real one does, fifty characters are
made common, and the encoder states spell a sentence of them. Both start from those states.
"""

import io
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from timing import race
from torch import Tensor

from transmodal.lips.decoders import AttentionDecoder, LanguageModel
from transmodal.lips.importing import decoder_state, language_model_state
from transmodal.lips.search import Evidence, joint_search
from transmodal.lips.settings import LanguageModelShape, SearchSettings, TransformerShape
from transmodal.nn.packed import pack

# Frames and characters. The longer is the mean of CNVSRC's single-speaker validation list.
CASES = {"beam": (150, 30), "beam_long": (318, 73)}
_COMMON = 50


@dataclass(frozen=True)
class Sizes:
    tokens: int
    decoder: TransformerShape
    decoder_layers: int
    language_model: LanguageModelShape


CNVSRC = Sizes(4470, TransformerShape(), 6, LanguageModelShape(512, 8, 2048, 0, 128, 16))


class Rivals:
    def __init__(self, sizes: Sizes, settings: SearchSettings) -> None:
        with redirect_stdout(io.StringIO()):
            from espnet.nets.batch_beam_search import BatchBeamSearch
            from espnet.nets.scorers.ctc import CTCPrefixScorer
            from espnet2.asr.ctc import CTC
            from espnet2.asr.decoder.transformer_decoder import TransformerDecoder
            from espnet2.lm.transformer_lm import TransformerLM

        tokens, shape, lm = sizes.tokens, sizes.decoder, sizes.language_model
        self._settings, self._common = settings, min(_COMMON, tokens - 3)
        decoder = TransformerDecoder(
            tokens, shape.width, shape.heads, shape.hidden, sizes.decoder_layers
        )
        model = TransformerLM(tokens, None, lm.embedding, lm.width, lm.heads, lm.hidden, lm.layers)
        self._ctc = CTC(tokens, shape.width).eval()
        decoder.output_layer.bias.data[2 : 2 + self._common] += 8
        decoder.output_layer.bias.data[-1] += 6
        decoder.output_layer.bias.data[:2] -= 20  # Neither search may write a blank or <unk>.
        scorers = {
            "decoder": decoder.eval(),
            "lm": model.eval(),
            "ctc": CTCPrefixScorer(self._ctc, tokens - 1),
        }
        weights = {
            "decoder": 1 - settings.ctc_weight,
            "ctc": settings.ctc_weight,
            "lm": settings.lm_weight,
        }
        self._peer = BatchBeamSearch(
            scorers,
            weights,
            settings.beam,
            tokens,
            tokens - 1,
            tokens - 1,
            pre_beam_score_key="full",
        )
        self._decoder = AttentionDecoder(shape, sizes.decoder_layers, tokens).eval()
        self._decoder.load_state_dict(decoder_state(decoder.state_dict()))
        self._model = LanguageModel(lm, tokens).eval()
        self._model.load_state_dict(language_model_state(model.state_dict()))
        pack(self._decoder)
        pack(self._model)

    def states(self, frames: int, characters: int, clarity: float = 20) -> Tensor:
        """CTC's logit for the right token of each frame is about `clarity`."""
        path = torch.zeros(frames, dtype=torch.long)
        places = torch.linspace(2, frames - 3, characters).long()
        path[places] = torch.randint(2, 2 + self._common, (characters,))
        rows = self._ctc.ctc_lo.weight.detach()[path]
        states: Tensor = clarity * rows / rows.square().sum(dim=1, keepdim=True)
        return states + torch.randn_like(states)

    @torch.inference_mode()
    def espnet(self, states: Tensor) -> tuple[list[int], float]:
        best = self._peer(states)[0]
        return best.yseq[1:-1].tolist(), float(best.score)

    @torch.inference_mode()
    def ours(self, *clips: Tensor) -> list[tuple[list[int], float]]:
        ctc = [self._ctc.ctc_lo(states).log_softmax(dim=1) for states in clips]
        found = joint_search([Evidence(self._decoder, clips, ctc, self._model)], self._settings)
        return [(each.tokens, each.score) for each in found]


def run(arguments: Namespace) -> dict[str, Any]:
    torch.manual_seed(0)
    rivals = Rivals(CNVSRC, SearchSettings(beam=40, ctc_weight=0.3, lm_weight=0.3))
    results: dict[str, dict[str, Any]] = {
        name: {} for name in ("ratios", "seconds", "same_hypothesis", "score_difference", "tokens")
    }
    for case, size in CASES.items():
        states = rivals.states(*size)
        searches: dict[str, partial[Any]] = {
            "espnet": partial(rivals.espnet, states),
            "ours": partial(rivals.ours, states),
        }
        # ESPnet needs minutes for the long one.
        seconds, found = race(searches, arguments.repeats if case == "beam" else 1)
        (theirs, their_score), (ours, our_score) = found["espnet"], found["ours"][0]
        results["ratios"][case] = round(seconds["espnet"] / seconds["ours"], 2)
        results["seconds"][case], results["tokens"][case] = seconds, len(ours)
        results["same_hypothesis"][case] = ours == theirs
        results["score_difference"][case] = round(abs(our_score - their_score), 5)
    return results
