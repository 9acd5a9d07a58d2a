"""Scoring each direction beside its ceilings: by a recogniser where one reads it, and by units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from transmodal import registry
from transmodal.manifest import write_manifest
from transmodal.media import read_audio
from transmodal.pauses import FRAME
from transmodal.recipes.speech import conversion
from transmodal.recipes.speech.config import ScoringConfig
from transmodal.recipes.speech.decoding import (
    Output,
    decoded_directions,
    direction_folder,
    read_outputs,
    versions,
)
from transmodal.runtime import progress
from transmodal.scoring.bootstrap import Score, score
from transmodal.scoring.files import read_transcripts, write_transcripts
from transmodal.scoring.metrics import Accuracy, CharacterErrorRate, UnitErrorRate
from transmodal.scoring.normalise import normalise
from transmodal.scoring.recognisers import load_recogniser, transcribe, transcribe_files
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.units.quantiser import Quantiser

RESULTS_FILE = "scores.jsonl"
_TEXT_METRICS = {"asr_bleu": "asr-bleu", "asr_wer": "wer", "asr_cer": "cer"}

_recogniser = cache(load_recogniser)


@dataclass(frozen=True)
class Result:
    metric: str
    direction: tuple[str, str]
    condition: str  # Empty for the system's translations of the whole test set.
    score: Score

    @property
    def name(self) -> str:
        if self.direction[0] == self.direction[1]:
            words = self.condition, self.metric.removeprefix("asr_"), self.direction[0]
            return "_".join(filter(None, words))
        return "_".join(filter(None, (self.metric, *self.direction, self.condition)))


def score_outputs(
    corpus: UnitCorpus, quantiser: Quantiser, decoded: Path, folder: Path, config: ScoringConfig
) -> None:
    judge_of = cache(lambda language: choose_recogniser(corpus.audio, language, config))
    results: list[Result] = []
    for direction in decoded_directions(corpus.audio, decoded):
        test = _Test(
            corpus,
            direction,
            direction_folder(decoded, direction),
            direction_folder(folder, direction),
        )
        recogniser, usable = judge_of(direction[1])
        if recogniser and usable:
            results += test.by_text(recogniser, versions(direction))
        elif recogniser:
            results += test.by_text(recogniser, ["reference"], config.trial_sentences)
        results += test.by_units(None if usable else quantiser)
    _recogniser.cache_clear()
    results += _voice_results(corpus.audio, decoded / conversion.FOLDER, config.voice_judge)
    write_manifest(folder / RESULTS_FILE, results)


def _voice_results(audio: AudioCorpus, converted: Path, judge: str) -> Iterator[Result]:
    verdicts = list(conversion.judge(audio, converted, judge))
    for language in sorted({each.language for each in verdicts}):
        chosen = [each for each in verdicts if each.language == language]
        for metric, hits in (
            ("voice_match", [each.matched for each in chosen]),
            ("voice_judge_error", [each.judge_wrong for each in chosen]),
        ):
            found = score(Accuracy(language), [True] * len(hits), hits)
            signed = replace(found, signature=f"judge:{judge or 'supervectors'}|{found.signature}")
            yield Result(metric, (language, language), "", signed)


def choose_recogniser(
    audio: AudioCorpus, language: str, config: ScoringConfig
) -> tuple[str | None, bool]:
    """Judged on recordings outside the test set; also says whether it reads them well enough."""
    candidates = audio.select("valid", language) + audio.select("train", language)
    candidates += audio.select("test", language)  # Reached only if nothing else has a text.
    trial = [each for each in candidates if audio.utterances[each].text][: config.trial_sentences]
    texts = [audio.utterances[each].text for each in trial]
    errors: dict[str, float] = {}
    for name in config.recognisers if trial else ():
        if _recogniser(name).knows(language):
            heard = list(transcribe(_recogniser(name), map(audio.waveform, trial), language))
            errors[name] = score(CharacterErrorRate(language), texts, heard).score
            print(f"   {name} reads the {language} speech with {errors[name]:.0f}% character error")
            if errors[name] <= config.good_cer:
                break
    if not errors:
        return None, False
    best = min(errors, key=errors.__getitem__)
    return best, errors[best] <= config.usable_cer


def stored_transcripts(recogniser: str, paths: list[Path], language: str, store: Path) -> list[str]:
    if not store.exists():
        heard = transcribe_files(_recogniser(recogniser), paths, language)
        write_transcripts(store, zip((each.stem for each in paths), heard, strict=True))
    return list(read_transcripts(store).values())


class _Test:
    """The outputs of one direction."""

    def __init__(
        self, corpus: UnitCorpus, direction: tuple[str, str], decoded: Path, folder: Path
    ) -> None:
        self._corpus, self._direction, self._decoded, self._folder = (
            corpus,
            direction,
            decoded,
            folder,
        )
        self._outputs = read_outputs(decoded)
        self._utterances = corpus.audio.utterances
        self._trained_voices = {
            self._utterances[each].speaker for each in corpus.audio.select("train", direction[0])
        }

    def by_text(
        self, recogniser: str, wanted: Sequence[str], most: int | None = None
    ) -> Iterator[Result]:
        outputs = [each for each in self._outputs if self._text(each)][:most]
        if not outputs:
            return
        write_transcripts(
            self._folder / "text", [(each.name, self._text(each)) for each in outputs]
        )
        for version in wanted:
            paths, store = self._paths(version, outputs), self._folder / f"{version}.txt"
            heard = stored_transcripts(recogniser, paths, self._direction[1], store)
            for condition, chosen in self._conditions(version, outputs):
                texts = (
                    [self._text(outputs[index]) for index in chosen],
                    [heard[index] for index in chosen],
                )
                for name, metric in _TEXT_METRICS.items():
                    scorer = registry.get("metrics", metric)(self._direction[1])
                    yield Result(
                        name,
                        self._direction,
                        condition,
                        score(scorer, *texts, recogniser=recogniser),
                    )

    def by_units(self, quantiser: Quantiser | None) -> Iterator[Result]:
        """With a quantiser, the audio is turned back into units too, which tests the vocoder."""
        systems = {}
        if "translation" in versions(self._direction):
            systems["translation"] = written = [each.units for each in self._outputs]
            # Each output in the place of another is what a shuffled source would give.
            order = np.random.default_rng(0).permutation(len(written))
            systems["shuffled"] = [written[index] for index in np.roll(order, 1)[np.argsort(order)]]
        if quantiser:
            for version in versions(self._direction)[:-1]:
                paths = progress(self._paths(version, self._outputs), "units")
                heard = quantiser.quantise(
                    np.pad(read_audio(each), (0, 2 * FRAME)) for each in paths
                )
                condition = "audio" if version == "translation" else version
                systems[condition] = [units.tolist() for units, _ in heard]
        references = [self._corpus.units(each.link.target).tolist() for each in self._outputs]
        language = self._direction[1]
        for version, sequences in systems.items():
            found = self._is_nearest(sequences, references)
            for condition, chosen in self._conditions(version, self._outputs):
                pairs = (
                    [references[index] for index in chosen],
                    [sequences[index] for index in chosen],
                )
                yield Result(
                    "uer", self._direction, condition, score(UnitErrorRate(language), *pairs)
                )
                hits = [found[index] for index in chosen]
                yield Result(
                    "nearest",
                    self._direction,
                    condition,
                    score(Accuracy(language), [True] * len(hits), hits),
                )

    def _is_nearest(self, sequences: list[list[int]], references: list[list[int]]) -> list[bool]:
        """Whether a recording of the right sentence is strictly nearer than all others."""
        sentences = np.array(
            [
                normalise(self._text(each), self._direction[1]) or f"#{each.link.target}"
                for each in self._outputs
            ]
        )
        distances = cdist(sequences, references, scorer=Levenshtein.distance)
        return [
            bool((sentences[row == row.min()] == sentence).all())
            for row, sentence in zip(distances, sentences, strict=True)
        ]

    def _conditions(
        self, version: str, outputs: list[Output]
    ) -> Iterator[tuple[str, Sequence[int]]]:
        yield "" if version == "translation" else version, range(len(outputs))
        speakers = [self._utterances[each.link.source].speaker for each in outputs]
        unseen = [
            index
            for index, name in enumerate(speakers)
            if name and name not in self._trained_voices
        ]
        if version == "translation" and unseen:
            yield "unseen_voice", unseen

    def _text(self, output: Output) -> str:
        return self._utterances[output.link.target].text

    def _paths(self, version: str, outputs: list[Output]) -> list[Path]:
        return [self._decoded / version / f"{each.name}.wav" for each in outputs]
