"""Resynthesis: a codebook and a vocoder, from speech that needs no translations."""

from transmodal.recipes.speech import conversion
from transmodal.recipes.speech.config import SpeechConfig
from transmodal.recipes.speech.stages import SpeechRecipe
from transmodal.running import Run
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.stages import Experiment


class Resynthesis(SpeechRecipe[SpeechConfig]):
    def __init__(self, run: Run, experiment: Experiment) -> None:
        super().__init__(run, experiment, "vocoder", SpeechConfig)

    def decode(self) -> None:
        super().decode()
        folder = self.at("decode", conversion.FOLDER)
        conversion.convert(self.at("model"), AudioCorpus(self.at("audio")), folder)
