"""Resynthesis: a codebook and a vocoder, from speech that needs no translations."""

from transmodal.recipes.speech.config import SpeechConfig
from transmodal.recipes.speech.stages import SpeechRecipe
from transmodal.running import Run
from transmodal.speech.pairs import Pair, unpaired
from transmodal.stages import Experiment


class Resynthesis(SpeechRecipe[SpeechConfig]):
    def __init__(self, run: Run, experiment: Experiment) -> None:
        super().__init__(run, experiment, "vocoder", SpeechConfig)

    def prepare_pairs(self, pairs: list[Pair]) -> list[Pair]:
        return [
            unpaired(pair.id, pair.split, side)
            for pair in pairs
            for side in dict.fromkeys((pair.source, pair.target))
        ]
