import base64
from contextlib import contextmanager

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

import transmodal
from tests.helpers import cli, results_of, speak
from tests.services import service
from transmodal.errors import InputError
from transmodal.manifest import read_manifest
from transmodal.media import wav_bytes
from transmodal.reordering import load_reorderer, trees, words
from transmodal.reordering.cache import reorder_cached
from transmodal.speech.pairs import Pair
from transmodal.voices import load_voice

# Each token is text/head/relation/part of speech; "+" joins it to the next.
PARSES = {
    ("sov", "The man a book read didn't."): "The/1/det/DET man/4/nsubj/NOUN did+/4/aux/AUX "
    "n't/4/neg/PART read/4/ROOT/VERB a/6/det/DET book+/4/dobj/NOUN ./4/punct/PUNCT",
    ("sov", "He Seoul in tea drank?"): "He/1/nsubj/PRON drank/1/ROOT/VERB tea/1/dobj/NOUN "
    "in/1/prep/ADP Seoul+/3/pobj/PROPN ?/1/punct/PUNCT",
    ("sov", "He Seoul in tea drank."): "He/1/nsubj/PRON drank/1/ROOT/VERB tea/1/obj/NOUN "
    "in/4/case/ADP Seoul/1/obl/PROPN",
    ("svo", "그가 마셨다 차를 식은 집에서."): "그가/4/nsubj/PRON 집에서/4/obl/NOUN "
    "식은/3/acl:relcl/VERB 차를/4/obj/NOUN 마셨다/4/ROOT/VERB",
}


@pytest.mark.parametrize(("order", "expected"), PARSES)
def test_rules_over_a_known_parse(monkeypatch, order, expected):
    texts, heads, deps, parts = zip(
        *(t.split("/") for t in PARSES[order, expected].split()), strict=True
    )
    parsed = Doc(
        spacy.blank("xx").vocab,
        [text.rstrip("+") for text in texts],
        [not text.endswith("+") for text in texts],
        heads=list(map(int, heads)),
        deps=list(deps),
        pos=list(parts),
    )
    monkeypatch.setattr(trees, "_parser", lambda _: type("", (), {"pipe": lambda _: [parsed]}))
    assert list(load_reorderer("parser").reorder([parsed.text], "xx", order)) == [expected]


RELATIONS = st.sampled_from(["obj", "nsubj", "aux", "case", "acl", "obl", "conj", "prt"])


@given(st.lists(st.tuples(st.integers(0, 99), RELATIONS)), st.sampled_from(["sov", "svo"]))
def test_every_word_of_any_tree_is_said_once(plan, order):
    tree = [trees.Word("", None, "root", "VERB")]
    tree += [trees.Word("", head % (i + 1), name, "NOUN") for i, (head, name) in enumerate(plan)]
    assert sorted(trees.linearise(tree, order)) == list(range(len(tree)))


def test_a_missing_parser_is_named():
    with pytest.raises(InputError, match="spacy download zz_core_news_sm"):
        list(load_reorderer("parser").reorder(["a"], "zz", "sov"))


@contextmanager
def chat_server(monkeypatch, respond):
    """`respond(sentence, turns)` gives the answer's text, or an error status."""
    asked = []

    def answer(path, headers, body):
        if path != "/v1/chat/completions" or headers["Authorization"] != "Bearer secret":
            return 401, {"error": {"message": "Incorrect API key provided"}}
        asked.append(body["messages"])
        said = respond(asked[-1][3]["content"], len(asked[-1]))
        if isinstance(said, int):
            return said, {"error": {"message": "not now"}}
        return 200, {"choices": [{"message": {"role": "assistant", "content": said}}]}

    with service(answer) as address:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{address}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "secret")
        yield asked


def backwards(sentence, _=0):
    return " ".join(words(sentence)[::-1])


def test_answers_are_retried_checked_and_cached(monkeypatch, tmp_path):
    busy = [429, 503]

    def respond(sentence, turns):
        if sentence == "We like tea.":
            return busy.pop() if busy else "We coffee like." if turns == 4 else "We tea like."
        return None

    texts = ["We like tea.", "Never right.", "We like tea."]
    with chat_server(monkeypatch, respond) as asked:
        for _ in range(2):
            found = reorder_cached("openai:m", texts, "en", "sov", tmp_path / "cache")
            assert found == {"We like tea.": "We tea like.", "Never right.": None}
            assert len(asked) == 4 + 3
    assert any("You lost: tea. You added: coffee." in chat[-1]["content"] for chat in asked)


@pytest.mark.parametrize("status", [400, 307])
def test_a_refusal_stops_the_run_and_keeps_earlier_answers(monkeypatch, tmp_path, status):
    texts, cache = ["a b", "c d"], tmp_path / "cache"
    with chat_server(monkeypatch, lambda text, _: status if text == "c d" else "b a") as asked:
        with pytest.raises(InputError, match=f"answered {status}.*not now"):
            reorder_cached("openai:m", texts, "en", "sov", cache)
        assert len(asked) == 2
    with chat_server(monkeypatch, backwards) as asked:
        assert list(reorder_cached("openai:m", texts, "en", "sov", cache).values()) == [
            "b a",
            "d c",
        ]
        assert len(asked) == 1


def test_no_server_is_assumed(monkeypatch):
    for name in ("OPENAI_BASE_URL", "GOOGLE_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        load_reorderer("openai:m")
    with pytest.raises(InputError, match="GOOGLE_API_KEY"):
        load_voice("google:ko-KR-Standard-A")


def test_a_local_model_answers_from_the_sentence():
    reorderer = load_reorderer("transformers:HuggingFaceTB/SmolLM2-135M-Instruct")
    texts = ["The boy ate an apple.", "The girl read a long book in the park."]
    answers = zip(texts, reorderer.reorder(texts, "en", "sov"), strict=True)
    kept = [sorted(words(text)) == sorted(words(answer)) for text, answer in answers if answer]
    assert kept and all(kept)


def test_google_voice(monkeypatch):
    samples, quota = speak("안녕", "ko"), [429]

    def answer(path, headers, body):
        if quota:
            return quota.pop(), {"error": {"status": "RESOURCE_EXHAUSTED"}}
        assert (path, headers["X-Goog-Api-Key"]) == ("/v1/text:synthesize", "secret")
        assert body["audioConfig"]["sampleRateHertz"] == 16000
        if body["voice"] != {"languageCode": "ko-KR", "name": "ko-KR-Standard-A"}:
            return 400, {"error": {"message": "Voice does not exist", "status": "INVALID_ARGUMENT"}}
        return 200, {"audioContent": base64.b64encode(wav_bytes(samples)).decode()}

    with service(answer) as address:
        monkeypatch.setenv("GOOGLE_TTS_ENDPOINT", address)
        monkeypatch.setenv("GOOGLE_API_KEY", "secret")
        assert np.allclose(load_voice("google:ko-KR-Standard-A").speak("안녕"), samples, atol=1e-4)
        with pytest.raises(InputError, match="Voice does not exist"):
            load_voice("google:ko-KR-Nobody").speak("안녕")
        with pytest.raises(InputError, match="at most 5000 bytes"):
            load_voice("google:ko-KR-Standard-A").speak("가" * 1667)


def test_reordered_speech_has_its_own_tag_and_is_only_trained_on(monkeypatch, tmp_path, capsys):
    config = "reordering={reorderer: 'openai:m', voices: {en: []}}"
    with chat_server(monkeypatch, backwards):
        words_ = ["run", "phrases/s2st", "--config", "tiny", "--exp", tmp_path, "--set", config]
        assert cli(capsys, *words_)[0] == 0
    pairs = {pair.id: pair for pair in read_manifest(tmp_path / "data" / "pairs.jsonl", Pair)}
    added = [pair for pair in pairs.values() if "+" in pair.id]
    assert len(added) == 2 * 24 and {pair.split for pair in added} == {"train"}
    natural, english = pairs["train00009"], pairs["train00009+en-sov"]
    assert (english.source.language, english.target) == ("en-sov", natural.source)
    assert english.source.text == backwards(natural.target.text)
    assert not any("sov" in name or "svo" in name for name in results_of(tmp_path))
    system = transmodal.load(tmp_path / "model")
    assert system.languages == ("en", "en-sov", "ko", "ko-svo")
    assert system.check_direction("en", None) == ("en", ["ko"])
    assert system.units(tmp_path / "data" / english.source.audio).language == "en"
