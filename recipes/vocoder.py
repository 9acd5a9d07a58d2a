"""Resynthesis: a codebook and a vocoder, from speech that needs no translations."""

from transmodal.recipes.speech import conversion
from transmodal.recipes.speech.config import SpeechConfig
from transmodal.recipes.speech.stages import SpeechRecipe
from transmodal.speech.audio_corpus import AudioCorpus


class Resynthesis(SpeechRecipe[SpeechConfig]):
    schema, config_folders = SpeechConfig, ("vocoder",)

    def decode(self) -> None:
        super().decode()
        folder = self.at("decode", conversion.FOLDER)
        conversion.convert(self.at("model"), AudioCorpus(self.at("audio")), folder)
