import numpy as np
import pytest

import transmodal
from tests.helpers import cli, speak
from transmodal.local.pairs import UserPairs
from transmodal.media import SAMPLE_RATE, read_audio, write_wav
from transmodal.scoring.normalise import normalise
from transmodal.scoring.recognisers import load_recogniser, transcribe
from transmodal.voices import ENGLISH_VOICE, load_voice

MODEL = "cascade:openai/whisper-base"
# Whisper mishears espeak-ng, the only foreign voice at hand, so most tests pass English through.
SAID = {"Good morning, ladies and gentlemen.": "morning", "Thank you for everything.": "thank"}


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Two sentences, far apart, in one file."""
    path, voice = tmp_path_factory.mktemp("talk") / "두 문장.wav", load_voice(ENGLISH_VOICE)
    write_wav(path, [np.pad(voice.speak(text), (0, 3 * SAMPLE_RATE)) for text in SAID])
    return path


def test_speech_is_translated_in_order_and_bad_files_are_named(talk, tmp_path, capsys):
    write_wav(silent := tmp_path / "silent.wav", [np.zeros(SAMPLE_RATE, np.float32)])
    words = ["--model", MODEL, "--to", "en", "--out-dir", tmp_path / "out"]
    status, printed, (error,) = cli(capsys, "translate", silent, talk, *words)
    assert status == 1 and "silent.wav: is silent" in error
    judge = load_recogniser("wav2vec2:facebook/wav2vec2-base-960h")
    (heard,) = transcribe(judge, [read_audio(tmp_path / "out" / talk.name)], "en")
    assert heard.index("MORNING") < heard.index("THANK") and len(printed.splitlines()) == 1


def test_foreign_speech_comes_out_in_english():
    said = speak("el perro está en la casa", "es")
    ((sentence,),) = transmodal.load(MODEL).translate_each([said], source="es")
    assert " is in " in sentence.text


def test_what_the_cascade_cannot_do_is_refused(talk, tmp_path, capsys):
    cascade = transmodal.load(MODEL)
    for options, cause in [
        ({"to": "ko"}, "into en only"),
        ({"source": "xx"}, "unknown language 'xx'"),
        ({"voice": talk}, "copies no voice"),
    ]:
        with pytest.raises(transmodal.InputError, match=cause):
            cascade.translate(talk, **options)
    assert "no units" in cli(capsys, "units", talk, "--model", MODEL, "--out-dir", tmp_path)[2][0]


def test_teaching_writes_pairs_once_and_keeps_edits(talk, tmp_path, capsys):
    words = ["--model", MODEL, "--from", "es", "--voice", "espeak:en-us", "--out-dir", tmp_path]
    status, _, (error,) = cli(capsys, "teach", talk, tmp_path / "absent.wav", *words)
    assert status == 1 and "absent.wav" in error
    pairs = UserPairs(tmp_path, UserPairs.Options()).pairs(tmp_path, 1)
    for pair, word in zip(pairs, SAID.values(), strict=True):
        assert word in normalise(pair.target.text, "en") and pair.source.language == "es"
    header, first, _ = (table := tmp_path / "pairs.tsv").read_text().splitlines(keepends=True)
    table.write_text(edited := header + first.replace("morning", "day"))
    write_wav(more := tmp_path / ".more.wav", [load_voice(ENGLISH_VOICE).speak("See you later.")])
    assert cli(capsys, "teach", talk, more, *words)[0] == 0
    assert "later" in table.read_text().removeprefix(edited)
    assert table.read_text().startswith(edited) and table.read_text().count("\n") == 3
    table.write_text("my own table")
    assert "other columns" in cli(capsys, "teach", talk, *words)[2][0]
