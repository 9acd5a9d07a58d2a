"""Corpus metrics as sums of per-sentence counts, which is what a bootstrap resamples."""

from collections.abc import Hashable, Sequence
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from transmodal.errors import InputError
from transmodal.phonemes import closest_readings, pronounce

Counts = NDArray[np.float64]


class Metric:
    """Registered in `transmodal.metrics` and built as `cls(language, model)`."""

    normalises: ClassVar[bool] = True
    compares_audio: ClassVar[bool] = False  # Then it is given the paths of recordings.
    default_model: ClassVar[str | None] = None  # Only learned metrics have one.

    def __init__(self, language: str, model: str | None = None) -> None:
        if model and not self.default_model:
            raise InputError("this metric takes no --model; --recogniser names what transcribes")
        self.language, self.model = language.partition("-")[0], model or self.default_model or ""

    def counts(
        self, references: Sequence[Any], hypotheses: Sequence[Any], sources: Sequence[str] | None
    ) -> Sequence[Sequence[float]]:
        """The counts of each sentence."""
        return [self.count(*pair) for pair in zip(references, hypotheses, strict=True)]

    def count(self, reference: Any, hypothesis: Any) -> Sequence[float]:
        """The counts of one sentence."""
        raise NotImplementedError

    def value(self, totals: Counts) -> float:
        """The score, in percent, of counts summed over sentences."""
        return float(100 * totals[0] / max(totals[1], 1))

    def signature(self) -> str:
        raise NotImplementedError


class Bleu(Metric):
    """sacreBLEU on the text as it is."""

    normalises: ClassVar[bool] = False
    _REFERENCES = "1"
    _UNSPACED = ("ja", "lo", "my", "th", "zh")

    def __init__(self, language: str, model: str | None = None) -> None:
        from sacrebleu import BLEU

        super().__init__(language, model)
        self._tokeniser = "char" if self.language in self._UNSPACED else "13a"
        self._bleu = BLEU(tokenize=self._tokeniser, effective_order=True)

    def count(self, reference: str | tuple[str, ...], hypothesis: str) -> Sequence[float]:
        references = [reference] if isinstance(reference, str) else reference
        found = self._bleu.sentence_score(hypothesis, references)
        return [*found.counts, *found.totals, found.sys_len, found.ref_len]

    def value(self, totals: Counts) -> float:
        whole = [int(total) for total in totals]
        return float(
            self._bleu.compute_bleu(whole[:4], whole[4:8], whole[8], whole[9], "exp").score
        )

    def signature(self) -> str:
        options = f"nrefs:{self._REFERENCES}|case:mixed|eff:no|tok:{self._tokeniser}|smooth:exp"
        return f"{options}|sacrebleu:{version('sacrebleu')}"


class AsrBleu(Bleu):
    """sacreBLEU on normalised text."""

    normalises: ClassVar[bool] = True


class AsrBleuOfSeveral(AsrBleu):
    """Each reference is a tuple of right translations."""

    _REFERENCES = "var"


class UnigramBleu(AsrBleuOfSeveral):
    """BLEU-1, as captions are scored."""

    def value(self, totals: Counts) -> float:
        matches, words, length, wanted = (int(totals[each]) for each in (0, 4, 8, 9))
        return float(
            self._bleu.compute_bleu([matches], [words], length, wanted, max_ngram_order=1).score
        )


class WordErrorRate(Metric):
    _ALIGNER = "process_words"

    def count(self, reference: str, hypothesis: str) -> Sequence[float]:
        import jiwer

        found = getattr(jiwer, self._ALIGNER)(reference, hypothesis)
        missed = found.substitutions + found.deletions
        return [missed + found.insertions, missed + found.hits]

    def signature(self) -> str:
        return f"jiwer:{version('jiwer')}"


class CharacterErrorRate(WordErrorRate):
    _ALIGNER = "process_characters"


class UnitErrorRate(Metric):
    """Edit distance between unit sequences, by the aligner that jiwer uses too."""

    normalises: ClassVar[bool] = False

    def count(
        self, reference: Sequence[Hashable], hypothesis: Sequence[Hashable]
    ) -> Sequence[float]:
        from rapidfuzz.distance import Levenshtein

        return [Levenshtein.distance(reference, hypothesis), len(reference)]

    def signature(self) -> str:
        return f"rapidfuzz:{version('rapidfuzz')}"


class PhonemeErrorRate(UnitErrorRate):
    """Of two texts as they are pronounced, so that spellings which sound alike agree."""

    normalises: ClassVar[bool] = True

    def count(self, reference: Any, hypothesis: Any) -> Sequence[float]:
        both = (pronounce(text, self.language) for text in (reference, hypothesis))
        return super().count(*closest_readings(*both))

    def signature(self) -> str:
        library = "kiwipiepy" if self.language == "ko" else "espeakng-loader"
        return f"{library}:{version(library)}|{super().signature()}"


class Accuracy(Metric):
    normalises: ClassVar[bool] = False

    def count(self, reference: object, hypothesis: object) -> Sequence[float]:
        return [reference == hypothesis, 1]

    def signature(self) -> str:
        return "exact"
