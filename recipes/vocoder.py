"""Resynthesis: a codebook and a vocoder, from speech that needs no translations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from transmodal.errors import InputError
from transmodal.media import SAMPLE_RATE, resample, write_wav
from transmodal.recipes.speech import conversion
from transmodal.recipes.speech.config import ResynthesisConfig
from transmodal.recipes.speech.stages import SpeechRecipe
from transmodal.running import Run
from transmodal.runtime import progress
from transmodal.speech.audio_corpus import AudioCorpus, read_utterance
from transmodal.speech.pairs import Pair, Side, unpaired
from transmodal.stages import Experiment


class Resynthesis(SpeechRecipe[ResynthesisConfig]):
    def __init__(self, run: Run, experiment: Experiment) -> None:
        super().__init__(run, experiment, "vocoder", ResynthesisConfig)

    def prepare_pairs(self, pairs: list[Pair]) -> list[Pair]:
        pairs = super().prepare_pairs(pairs)
        sides = dict.fromkeys(pair.source for pair in pairs if pair.split == "train")
        for number, side in enumerate(
            progress(sides, "changing speed") if self.config.speeds else ()
        ):
            pairs += self._at_other_speeds(side, number)
        return pairs

    def pair_settings(self) -> Any:
        return self.config.speeds and [self.config.speeds, self.config.max_seconds]

    def _at_other_speeds(self, side: Side, number: int) -> Iterator[Pair]:
        longest = self.config.max_seconds
        try:
            samples = read_utterance(self.at("data", side.audio), longest)
        except InputError:
            return  # The next stage decides what becomes of a bad recording.
        for speed in self.config.speeds:
            if len(samples) / speed < longest * SAMPLE_RATE:
                name = f"speed{speed}/{number}.wav"
                write_wav(self.at("data", name), [resample(samples, round(speed * SAMPLE_RATE))])
                speaker = side.speaker and f"{side.speaker} at {speed}"
                yield unpaired(name, "train", replace(side, audio=name, speaker=speaker))

    def decode(self) -> None:
        super().decode()
        folder = self.at("decode", conversion.FOLDER)
        conversion.convert(self.at("model"), AudioCorpus(self.at("audio")), folder)
