"""A lip reader's bundle, ready to read; and several of them as one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from transmodal.bundle import Bundle
from transmodal.config import validate
from transmodal.errors import InputError
from transmodal.lips import parts
from transmodal.lips.cutting import Piece
from transmodal.lips.decoders import LanguageModel
from transmodal.lips.network import LipNetwork
from transmodal.lips.parts import loaded
from transmodal.lips.reading import Reading, VideoReader, word_confidences
from transmodal.lips.rover import vote
from transmodal.lips.search import Evidence, joint_search
from transmodal.lips.settings import SearchSettings
from transmodal.lips.text import separator, words_of
from transmodal.runtime import on_each_core, pick_device
from transmodal.tokens import BLANK, Tokens


def search_settings(stored: SearchSettings, **given: float | None) -> SearchSettings:
    chosen = {name: value for name, value in given.items() if value is not None}
    return validate(SearchSettings, vars(stored) | chosen, "search")


def read_evidence(
    systems: Sequence[Evidence], settings: SearchSettings, tokens: Tokens, language: str
) -> list[Reading]:
    """Where CTC's best path is all blanks nothing is said, whatever the decoder would add."""
    readings = []
    for index, found in enumerate(joint_search(systems, settings)):
        scores: Tensor = torch.stack([system.ctc[index] for system in systems]).exp().mean(dim=0)
        is_spoken = (scores.argmax(dim=1) != BLANK).any()
        spellings, spaced = map(tokens.spelling, found.tokens), bool(separator(language))
        confidences = word_confidences(spellings, found.token_scores, spaced)
        text = separator(language).join(tokens.text(found.tokens).split())
        readings.append(Reading(text, confidences) if is_spoken else Reading(""))
    return readings


class LipReader(VideoReader):
    """What `transmodal.load` returns for a lip reader's bundle. It never hears the sound."""

    def __init__(
        self,
        bundle: Bundle,
        device: str | None = None,
        beam: int | None = None,
        ctc_weight: float | None = None,
        lm_weight: float | None = None,
    ) -> None:
        stored = parts.described(bundle, parts.Description, parts.SYSTEM)
        self.language, self.max_frames = stored.language, stored.max_frames
        self.tokens, self._device = Tokens(stored.tokens), pick_device(device)
        self.search = search_settings(
            stored.search, beam=beam, ctc_weight=ctc_weight, lm_weight=lm_weight
        )
        network = LipNetwork(stored.reader, len(self.tokens))
        self.network = loaded(network, bundle.folder / parts.READER_FILE, self._device)
        self.language_model = None
        if stored.language_model:
            model = LanguageModel(stored.language_model, len(self.tokens))
            path = bundle.folder / parts.LANGUAGE_MODEL_FILE
            self.language_model = loaded(model, path, self._device)

    def evidence(self, found: Sequence[Piece]) -> Evidence:
        @torch.inference_mode()
        def look(piece: Piece) -> tuple[Tensor, Tensor]:
            states = self.network.encode(torch.from_numpy(piece.frames).to(self._device))
            return states, self.network.characters.ctc(states).log_softmax(dim=1)

        states, ctc = zip(*on_each_core(look, found), strict=True)
        return Evidence(self.network.characters.decoder, states, ctc, self.language_model)

    def read_pieces(self, found: Sequence[Piece]) -> list[Reading]:
        return read_evidence([self.evidence(found)], self.search, self.tokens, self.language)


class Fusion(VideoReader):
    """By `score`, one search on the systems' mean scores; by `rover`, a vote on each word."""

    def __init__(self, systems: Sequence[LipReader], method: str = "score") -> None:
        first = systems[0]
        if method not in ("score", "rover"):
            raise InputError(f"fusion is by score or rover, not by {method}")
        if not all(isinstance(each, LipReader) for each in systems):
            raise InputError("only lip readers can be fused, not cluster models")
        if any(each.language != first.language for each in systems):
            raise InputError("the models to fuse read different languages")
        if method == "score" and any(each.tokens.names != first.tokens.names for each in systems):
            raise InputError("the models have different tokens, so they can be fused only by rover")
        self._systems, self._method, self.language = systems, method, first.language
        self.max_frames = min(each.max_frames for each in systems)

    def read_pieces(self, found: Sequence[Piece]) -> list[Reading]:
        first = self._systems[0]
        if self._method == "score":
            evidence = [system.evidence(found) for system in self._systems]
            return read_evidence(evidence, first.search, first.tokens, self.language)
        each_system = (system.read_pieces(found) for system in self._systems)
        return [self._voted(readings) for readings in zip(*each_system, strict=True)]

    def _voted(self, readings: Sequence[Reading]) -> Reading:
        ballots = [
            list(zip(words_of(each.text, self.language), each.confidences, strict=True))
            for each in readings
        ]
        return Reading(separator(self.language).join(vote(ballots)))
