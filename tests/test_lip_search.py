import itertools
import math
import time

import numpy as np
import pytest
import torch
from beam import Rivals, Sizes
from hypothesis import given, strategies

from transmodal.lips.alignment import best_path
from transmodal.lips.network import LipNetwork
from transmodal.lips.reading import Cue, srt, word_confidences
from transmodal.lips.rover import vote
from transmodal.lips.settings import (
    LanguageModelShape,
    ReaderShape,
    SearchSettings,
    TransformerShape,
)
from transmodal.lips.text import cleaned, phonemes_of
from transmodal.nn.ctc_search import PrefixScorer
from transmodal.runtime import in_threads
from transmodal.tokens import Tokens

SMALL = Sizes(80, TransformerShape(32, 2, 48), 2, LanguageModelShape(32, 2, 48, 0, 16, 2))


def paths(scores):
    """Every path through CTC outputs: its tokens, what it spells, and its log probability."""
    for path in itertools.product(range(scores.shape[1]), repeat=len(scores)):
        spelled = [token for token, _ in itertools.groupby(path) if token]
        yield path, spelled, float(scores[range(len(path)), path].sum())


@pytest.mark.parametrize("tokens", [[1, 1, 2], [2, 1], [], [1, 2, 1, 2, 1]])
def test_prefix_scores_are_sums_over_all_paths(tokens):
    scores, end = (3 * torch.randn(5, 4)).log_softmax(dim=1), 3
    padded = torch.cat([scores, torch.randn(2, 4)])[None]
    scorer, total = PrefixScorer(padded, torch.arange(7)[None] < 5, 1, end), 0.0
    for length, (last, following) in enumerate(itertools.pairwise([end, *tokens, end]), 1):
        total += float(scorer.step(torch.tensor([[last]]))[0, 0, following])
        matching = (p for _, spelled, p in paths(scores) if spelled[:length] == tokens[:length])
        assert total == pytest.approx(math.log(sum(map(math.exp, matching))), abs=1e-4)


@given(strategies.integers(0, 999), strategies.integers(1, 6))
def test_alignment_finds_the_best_of_all_paths(seed, frames):
    scores = np.random.default_rng(seed).normal(size=(frames, 6))
    optional = np.array([True, False, False, True, False, True])
    legal = [
        path
        for path in itertools.combinations_with_replacement(range(6), frames)
        if {1, 2, 4} <= set(path)
    ]
    best = max(legal, key=lambda path: scores[range(frames), path].sum(), default=None)
    found = best_path(scores, optional)
    assert best == (found if found is None else tuple(found))


@pytest.mark.parametrize(("beam", "ctc", "lm"), [(8, 0.3, 0.3), (20, 0.5, 0.1), (60, 0.9, 0.5)])
def test_the_search_finds_what_espnet_finds(beam, ctc, lm):
    rivals = Rivals(SMALL, SearchSettings(beam, ctc, lm))
    clips = [rivals.states(frames, frames // 4, clarity=14) for frames in (30, 13, 22)]
    for states, (tokens, score) in zip(clips, rivals.ours(*clips), strict=True):
        expected, expected_score = rivals.espnet(states)
        assert tokens == expected and score == pytest.approx(expected_score, abs=1e-3)
        assert tokens or beam == 8


def ballot(text, confidence=0.9):
    return [(word, confidence) for word in text.split()]


def test_rover_mends_errors_that_no_two_systems_share():
    texts = ["set red at b two", "set bed at b two now", "set red red at p two now"]
    assert vote(list(map(ballot, texts))) == ["set", "red", "at", "b", "two", "now"]
    assert vote([ballot("a b", 0.6), ballot("a c", 0.8)]) == ["a", "c"]
    assert vote([ballot("a b", 0.3), ballot("a")]) == ["a"]


@given(
    *[strategies.lists(strategies.sampled_from("abc"), max_size=6)] * 2, strategies.integers(0, 2)
)
def test_two_of_three_systems_win_the_vote(agreed, other, place):
    ballots = [ballot(" ".join(agreed), 0.1)] * 2
    ballots.insert(place, ballot(" ".join(other), 1.0))
    assert vote(ballots) == agreed


def test_a_word_is_as_sure_as_its_tokens_together():
    halves = [math.log(0.5)] * 4
    assert word_confidences([" ab", "c", " ", "d"], halves, True) == pytest.approx([0.25, 0.5])
    assert word_confidences(["你", "好吗"], halves, False) == pytest.approx([0.5, *[0.5**0.5] * 2])


def test_phonemes_of_three_languages():
    assert phonemes_of(cleaned("中国, 爱!", "zh"), "zh") == ("zh", "ong", "g", "uo", "ai")
    assert phonemes_of("two", "en") == phonemes_of("too", "en") != phonemes_of("toe", "en")
    assert phonemes_of("국물", "ko") == phonemes_of("궁물", "ko")


def test_tokens_spell_their_text():
    tokens = Tokens.of_characters(["a cab"])
    assert tokens.text(tokens.ids("b a z")) == "b a" and tokens.end == len(tokens) - 1 == 6


def test_subtitle_times():
    assert srt([Cue(59.9996, 3723.04, "hello")]) == "1\n00:01:00,000 --> 01:02:03,040\nhello\n\n"


def test_clips_encoded_at_the_same_time_do_not_mix():
    def set_slowly(module, name, value):
        torch.nn.Module.__setattr__(module, name, value)
        time.sleep(0.05)

    network = LipNetwork(ReaderShape(channels=4, width=16, heads=2, hidden=16, encoder_layers=1), 5)
    for name, module in network.eval().named_modules():
        if name.endswith("self_attn"):  # Let the other thread in just after it stores its weights.
            module.__class__ = type("Slow", (type(module),), {"__setattr__": set_slowly})
    clips = list(torch.randint(255, (4, 6, 96, 96), dtype=torch.uint8))
    torch.testing.assert_close(
        list(in_threads(network.encode, clips, 2)), list(map(network.encode, clips))
    )
