import copy
import itertools

import pytest
import torch
from peers import fairseq_search
from torch.nn.utils.rnn import pad_sequence

from transmodal.nn import int8
from transmodal.nn.muon import Muon
from transmodal.nn.transformer import Batch, dropped
from transmodal.speech.corruption import Corruption
from transmodal.speech.settings import CorruptionSettings, TranslatorShape
from transmodal.speech.translator import Translator
from transmodal.speech.vocabulary import END, FIRST_UNIT, PAD, Vocabulary
from transmodal.units.sequences import UnitKind

VOCABULARY = Vocabulary(UnitKind("test", 12, True), ("en", "ko", "es"))


def build(front=True, vocabulary=VOCABULARY):
    return Translator(TranslatorShape(32, 2, 64, 2, 2, 0, front), vocabulary).eval()


def batch(sentences, language, vocabulary=VOCABULARY):
    return pad_sequence(
        [torch.tensor(vocabulary.tokens(each, language)) for each in sentences], True, PAD
    )


def random_sentences(*lengths):
    return [torch.randint(12, (length,)).tolist() for length in lengths]


def best(model, source, language, beam=3, **options):
    tags = torch.full((len(source),), model.vocabulary.tag(language))
    return [found[0] for found in model.search(source, tags, beam, **options)]


def log_probabilities(model, source, tokens):
    target = torch.tensor([model.vocabulary.tag("en"), *tokens, END])
    with torch.no_grad():
        return model(source, target[None, :-1])[0].log_softmax(1).gather(1, target[1:, None])[:, 0]


@pytest.mark.parametrize("beam", [1, 5])
def test_same_units_as_fairseq(beam):
    model, source = build(front=False), batch(random_sentences(3, 17, 9, 30, 12, 5), "ko")
    expected = fairseq_search(model)(source, VOCABULARY.tag("en"), beam, 14, 45)
    found = best(model, source, "en", beam, max_lengths=[45] * 6, min_length=14)
    assert [each.tokens for each in found] == expected
    assert len({len(tokens) for tokens in expected}) > 1


def test_a_wide_beam_finds_the_best_of_all_sequences():
    vocabulary = Vocabulary(UnitKind("test", 3, True), ("en", "ko"))
    model, source = build(vocabulary=vocabulary), batch([[0, 2, 1, 1]], "ko", vocabulary)
    units = range(FIRST_UNIT, vocabulary.mask)
    everything = [
        list(each) for length in (1, 2, 3) for each in itertools.product(units, repeat=length)
    ]
    expected = max(everything, key=lambda tokens: log_probabilities(model, source, tokens).mean())
    assert best(model, source, "en", 40, max_lengths=[3])[0].tokens == expected


def test_cached_decoding_scores_as_the_full_model_does():
    model, sentences = build(), random_sentences(4, 21, 10)
    for sentence, found in zip(
        sentences, best(model, batch(sentences, "ko"), "en", 4, min_length=40), strict=True
    ):
        expected = log_probabilities(model, batch([sentence], "ko"), found.tokens)
        assert found.token_scores == pytest.approx(expected.tolist(), abs=1e-3)


def test_length_follows_the_input_and_a_cut_is_marked():
    model = build()
    model.output.bias.data[END] = -50
    short, long = best(model, batch(random_sentences(2, 300), "ko"), "en", 1)
    assert len(short.tokens) < 100 and len(long.tokens) > 1200
    assert short.cut_short and long.cut_short


@pytest.mark.skipif(not int8.is_supported(torch.device("cpu")), reason="int8 needs an x86 CPU")
def test_int8_is_close_and_independent_of_the_batch():
    layer, x = torch.nn.Linear(64, 48), torch.randn(6, 64) * torch.logspace(-2, 2, 6)[:, None]
    quantised = int8.Int8Linear(layer)
    assert ((quantised(x) - layer(x)).norm(dim=1) < 0.03 * layer(x).norm(dim=1)).all()
    assert torch.equal(quantised(x)[:1], quantised(x[:1]))


def test_learns_to_obey_the_source_and_both_tags():
    """From ko, en is the reverse and es a copy; from en, es is the reverse."""
    model = build(front=False).train()
    optimizer = Muon(model.parameters(), 0.01, 0.0)
    rules = [("ko", "en", -1), ("ko", "es", 1), ("en", "es", -1)]
    for step in range(400):
        sentences = random_sentences(*[4] * 10)
        source = torch.cat([batch(sentences, language) for language, _, _ in rules])
        target = torch.cat([batch([each[::way] for each in sentences], to) for _, to, way in rules])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(
            model(source, target[:, :-1]).mT, target[:, 1:]
        ).backward()
        for group in optimizer.param_groups:
            group["lr"] = 0.02 * (1 - step / 400)
        optimizer.step()
    small = copy.deepcopy(model.eval())
    int8.quantise(small)
    sentences = random_sentences(*[4] * 20)
    for (language, to, way), each in itertools.product(rules, (model, small)):
        found = [
            [token - FIRST_UNIT for token in one.tokens]
            for one in best(each, batch(sentences, language), to)
        ]
        assert found == [sentence[::way] for sentence in sentences]


def test_masking_hides_spans_of_units_only():
    settings = CorruptionSettings(source_mask=0.3, history_mask=0, mask_span=5, unit_swap=0)
    corruption = Corruption(settings, VOCABULARY, torch.randn(12, 4))
    tokens = batch(random_sentences(*[200] * 100, 5), "ko")
    masked = corruption.source(tokens) == VOCABULARY.mask
    assert float(masked.float().mean()) == pytest.approx(0.3, abs=0.03)
    assert masked.sum() / (masked[:, 1:] & ~masked[:, :-1]).sum() > 5
    assert not masked[(tokens < FIRST_UNIT) | (tokens > VOCABULARY.mask)].any()
    assert torch.equal(corruption.history(tokens), tokens)


def test_packed_and_padded_batches_give_the_same_gradients(monkeypatch):
    model, gradients = build(), []
    source, target = (batch(random_sentences(*each), "ko") for each in ((9, 2, 5), (3, 8, 1)))
    for device in ("cpu", "none"):
        monkeypatch.setattr(Batch, "PACKED_ON", device)
        loss = model(source, target)[target != PAD].square().mean()
        gradients.append(torch.autograd.grad(loss, list(model.parameters())))
    torch.testing.assert_close(*gradients)


def test_dropout_drops_its_share_and_keeps_the_mean():
    x = dropped(torch.ones(333, 301), 0.3)
    assert ((x == 0).float().mean(), x.mean()) == pytest.approx((0.3, 1), abs=0.01)
