"""The decoders that write all units at once, speech as the source, and pieces."""

import copy
import random
from collections import Counter
from dataclasses import replace
from itertools import groupby, pairwise, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import transmodal
from tests.helpers import LEARNING, cli, results_of
from transmodal import InputError
from transmodal.nn import int8
from transmodal.nn.ctc import bigram_f1
from transmodal.nn.muon import Muon
from transmodal.running import Run
from transmodal.speech.parallel import Objective
from transmodal.speech.settings import DecodingSettings, TranslatorShape
from transmodal.speech.translators import build_translator, padded_sources, translate_all
from transmodal.speech.vocabulary import Vocabulary
from transmodal.units.pieces import learn_pieces
from transmodal.units.sequences import UnitKind
from transmodal.units.splicing import Splicer

VOCABULARY = Vocabulary(UnitKind("test", 8, True), ("en", "es", "ko"))
SHAPE = TranslatorShape(32, 2, 64, 1, 2, slots=3)
RULES = {"en": lambda units: units[::-1], "es": lambda units: [*units, units[0]]}


def sentences(count):
    return [torch.randperm(8)[: 3 + index % 2].tolist() for index in range(count)]


def tokens(units, language="ko"):
    return torch.tensor(VOCABULARY.tokens(units, language))


@pytest.fixture(scope="module", params=["cmlm", "ctc"])
def model(request):
    torch.manual_seed(0)
    model = build_translator(replace(SHAPE, decoder=request.param), VOCABULARY)
    optimizer, steps = Muon(model.parameters(), 0.02, 0.0), 500
    for step in range(steps):
        pairs = [(each, to) for each in sentences(16) for to in RULES]
        source = padded_sources([tokens(each) for each, _ in pairs])
        target = padded_sources([tokens(RULES[to](each), to) for each, to in pairs])
        for group in optimizer.param_groups:
            group["lr"] = 0.02 * (1 - step / steps)
        optimizer.zero_grad()
        sum(model(source, target, Objective(bigrams=step > 400)).values()).backward()
        optimizer.step()
    return model.eval()


@pytest.mark.parametrize("to", RULES)
def test_learns_to_obey_the_source_and_the_tag(model, to):
    small, unseen = copy.deepcopy(model), sentences(40)
    int8.quantise(small)
    for each in (model, small):
        found = translate_all(each, list(map(tokens, unseen)), to, 1)
        assert sum(ours == RULES[to](u) for ours, u in zip(found, unseen, strict=True)) >= 38


def test_guidance_follows_the_formula_in_one_batch():
    model = build_translator(replace(SHAPE, decoder="cmlm"), VOCABULARY).eval()
    source, tag = tokens([1, 2, 3])[None], torch.tensor([VOCABULARY.tag("en")])
    seen = []
    model.output.register_forward_hook(lambda _, __, logits: seen.append(logits[:, 4:12]))
    model.decoding = DecodingSettings(1, 0.5)
    ((guided,),) = model.search(source, tag, 1, [5], 5)
    assert len(seen) == 1
    model.decoding = DecodingSettings(1, 0)
    model.search(source, tag, 1, [5], 5)
    encode = model.encode
    model.encode = lambda each: (model.null_source.expand(1, 5, -1), encode(each)[1])
    model.search(source, tag, 1, [5], 5)
    expected = (1.5 * seen[1] - 0.5 * seen[2]).log_softmax(dim=1).amax(dim=1)
    assert guided.token_scores == pytest.approx(expected.tolist(), abs=1e-4)


def test_mask_predict_masks_fewer_each_time_and_has_no_greatest_length():
    model = build_translator(replace(SHAPE, decoder="cmlm"), VOCABULARY).eval()
    model.decoding, counts = DecodingSettings(4), []
    model.output.register_forward_hook(lambda _, __, logits: counts.append(len(logits)))
    tag = torch.tensor([VOCABULARY.tag("en")])
    model.search(tokens([1, 2, 3])[None], tag, 1, [20], 20)
    assert counts == [20, 15, 10, 5]
    (found,) = model.search(tokens([1, 2] * 200)[None], tag, 3)
    assert len({len(each.tokens) for each in found}) == 3 and len(found[0].tokens) > 300


@pytest.mark.parametrize("decoder", ["autoregressive", "cmlm", "ctc"])
@pytest.mark.parametrize(("source", "conformer"), [("units", False), ("filterbanks", True)])
def test_a_translation_does_not_depend_on_its_batch(decoder, source, conformer):
    options = {"decoder": decoder, "source": source, "conformer": conformer, "source_width": 6}
    model = build_translator(replace(SHAPE, convolutional_front=True, **options), VOCABULARY).eval()
    sources = [
        tokens(torch.randint(8, (n,)).tolist()) if source == "units" else torch.randn(2 * n, 6)
        for n in (5, 14)
    ]
    alone, together = (translate_all(model, each, "en", 2)[0] for each in (sources[:1], sources))
    assert alone == together != []


@given(st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=30), min_size=1, max_size=5))
def test_pieces_lose_nothing(corpus):
    vocabulary = replace(VOCABULARY, pieces=learn_pieces(corpus[:3], 10))
    assert len(vocabulary.pieces) <= 10 and len(vocabulary.symbols()) == len(vocabulary) - 4
    assert [vocabulary.units(vocabulary.tokens(each, "ko")) for each in corpus] == corpus


def test_pieces_shorten_what_recurs():
    words = [[0, 1, 2, 3], [4, 5, 6], [7, 0, 5]]
    corpus = [[unit for word in torch.randint(3, (5,)) for unit in words[word]] for _ in range(50)]
    vocabulary = replace(VOCABULARY, pieces=learn_pieces(corpus, 7))
    assert max(len(vocabulary.tokens(each, "ko")) for each in corpus) <= 2 + 7


@pytest.mark.parametrize("target", [[1, 2, 1, 2], [1, 1, 2], [2]])
def test_bigram_f1_is_that_of_enumerating_every_alignment(target):
    scores, expected, written = torch.randn(6, 3).log_softmax(dim=1), Counter(), 0.0
    for path in product(range(3), repeat=5):
        chance = float(scores[range(5), path].sum().exp())
        tokens = [token for token, _ in groupby(path) if token]
        written += chance * (len(tokens) - 1)
        for bigram in pairwise(tokens):
            expected[bigram] += chance
    matches = (expected & Counter(pairwise(target))).total()
    padded = torch.tensor([[*target, 1, 1]])  # Padding, like the sixth slot.
    masks = torch.arange(6)[None] < 5, torch.arange(len(target) + 2)[None] < len(target)
    found = bigram_f1(scores[None], masks[0], padded, masks[1])
    assert float(found) == pytest.approx(2 * matches / (written + len(target) - 1), abs=1e-4)


def test_a_splice_joins_two_sentences_where_they_agree():
    first, second, apart = [1, 2, 5, 6, 7, 3, 4], [8, 9, 5, 6, 7, 10, 11], [12, 13, 14, 15, 16]
    splicer = Splicer([first, second, apart])
    found = {tuple(splicer.splice(first, random.Random(seed))) for seed in range(20)}
    assert found - {tuple(first)} == {(1, 2, 5, 6, 7, 10, 11)}
    assert splicer.splice(apart, random.Random(0)) == apart


@pytest.mark.parametrize(
    "settings",
    [
        ["translator={model: {decoder: ctc}, distil: true, pieces: 40}"],
        ["translator.model={decoder: cmlm, source: features}", "decoding.guidance=0.5"],
        ["translator.model={source: filterbanks, conformer: true}"],
    ],
)
@pytest.mark.parametrize("updates", [60, pytest.param(700, marks=pytest.mark.long)])
def test_a_recipe_trains_one_that_the_command_runs(colours, tmp_path, capsys, settings, updates):
    overrides = [*LEARNING, f"translator.training.updates={updates}", "vocoder.training.updates=20"]
    options = {"config": "tiny", "overrides": [*overrides, *settings]}
    exp = Run("pairs/s2st", corpus=colours, exp=tmp_path / "exp", **options).start()
    results = results_of(exp)
    if updates == 700:
        assert min(results["nearest_ko_en"], results["nearest_en_ko"]) >= 40  # Chance is 6.
        assert results["nearest_ko_en_shuffled"] <= 20
    recording = colours.with_name("ko") / "0.wav"
    words = ["translate", recording, "--to", "en", "--model", exp / "model", "--out-dir", tmp_path]
    status, _, errors = cli(capsys, *words, "--iterations", 3)
    if "cmlm" in settings[0]:
        system = transmodal.load(exp / "model", guidance=1)
        assert status == 0 and system.decoding == DecodingSettings(10, 1)
        with pytest.raises(InputError, match="translates speech, not units"):
            system.translate_units([system.units(recording)], "en")
    else:
        assert "is no cmlm" in errors[0] and cli(capsys, *words)[0] == 0
    pieces = transmodal.load(exp / "model").description.vocabulary.pieces
    assert len(pieces) == (40 if "pieces" in settings[0] else 0)


def test_too_few_slots_are_refused_before_training(colours, tmp_path):
    overrides = ["translator.model={decoder: ctc, slots: 1}"]
    with pytest.raises(InputError, match=r"raise translator\.model\.slots"):
        Run("pairs/s2st", corpus=colours, exp=tmp_path, config="tiny", overrides=overrides).start()
