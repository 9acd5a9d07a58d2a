"""Each published corpus, as a miniature in its documented layout."""

import json
import shutil

import numpy as np
import pytest

import transmodal
from tests.helpers import COLOURS, cli, encode, results_of, speak
from transmodal.errors import InputError
from transmodal.local.aihub import AiHub
from transmodal.local.cvss import Cvss
from transmodal.local.kaldi import KaldiDirectories
from transmodal.local.kspon import KsponSpeech
from transmodal.local.text import SpokenText
from transmodal.media import read_audio, to_pcm, write_wav
from transmodal.speech.audio_corpus import AudioCorpus

BRIEF = ["--config", "tiny", "--set", "translator.training.updates=5"]
SENTENCES = [("Yes, it is.", "네, 그래요."), ('"No," he said.', "아니요."), ("Go!", "가!")]


@pytest.fixture
def aihub(tmp_path):
    root = tmp_path / "aihub"
    for language, folder in (("ko", "ko"), ("en", "en"), ("es", "jp")):
        for number, word in enumerate(COLOURS[language]):
            stem = f"여행_{folder}_{number}"
            audio, label = (root / tree / folder for tree in ("원천데이터", "라벨링데이터"))
            for each in (audio, label):
                each.mkdir(parents=True, exist_ok=True)
            encode(audio / f"{stem}.wav", speak(word, language), "pcm_s16le", 48000)
            text = json.dumps({"dialogs": {"speakerId": 7, "text": f"{word}@"}}, ensure_ascii=False)
            (label / f"{stem}.json").write_text(text.replace("@", "\n\t"), encoding="utf-8-sig")
    return root


def read(reader, location, **options):
    return list(reader(location, reader.Options(**options)).pairs(location.parent / "out", 1))


def test_aihub_pairs_by_stem_and_reads_labels(aihub, caplog):
    next(aihub.rglob("여행_en_5.wav")).unlink()
    pairs = read(AiHub, aihub)
    assert [(pair.source.text, pair.target.text) for pair in pairs] == list(
        zip(COLOURS["ko"][:5], COLOURS["en"][:5], strict=True)
    )
    assert pairs[0].source.speaker == "7" and "7 recordings are in no pair" in caplog.text
    three = read(AiHub, aihub, languages=("ko", "en", "ja"))
    assert [pair.target.language for pair in three].count("ja") == 6


def test_aihub_keys_and_pattern_are_options(aihub):
    for path in aihub.rglob("*.json"):
        path.write_text(json.dumps({"lines": [{"say": path.stem}]}))
    with pytest.raises(InputError, match="no label has a text at dialogs"):
        read(AiHub, aihub)
    assert read(AiHub, aihub, text_key="lines.0.say")[0].target.text == "여행_en_0"
    with pytest.raises(InputError, match="pairs no stems such as 여행"):
        read(AiHub, aihub, pattern=r"(?P<n>\d+)-(?P<language>..)")


def test_a_share_of_bad_recordings_may_be_left_out(aihub, tmp_path, capsys, caplog):
    (bad := next(aihub.rglob("여행_en_2.wav"))).write_text("lost")
    words = ["run", "aihub/s2st", "--corpus", aihub, "--exp", tmp_path / "exp", *BRIEF]
    assert f"{bad}: is not audio" in cli(capsys, *words)[2][0]
    assert "1 of 12 recordings" in cli(capsys, *words, "--set", "max_bad_recordings=0.01")[2][0]
    assert cli(capsys, *words, "--set", "max_bad_recordings=0.1")[0] == 0
    audio = AudioCorpus(tmp_path / "exp" / "audio")
    kept = [len(audio.directions(split)["ko", "en"]) for split in ("train", "valid", "test")]
    assert sum(kept) == 5 and str(bad) in caplog.text
    assert "nearest_ko_en" in results_of(tmp_path / "exp")


def test_cvss_keeps_its_splits(tmp_path, capsys):
    (clips := tmp_path / "cv4" / "clips").mkdir(parents=True)
    root = tmp_path / "cvss_c"
    for part, numbers in (("train", range(4)), ("dev", [4]), ("test", [5])):
        rows = []
        for number in numbers:
            clip = f"common_voice_es_{number}.mp3"
            encode(clips / clip, speak(COLOURS["es"][number], "es"), "libmp3lame", 48000)
            write_wav(root / part / f"{clip}.wav", [speak(COLOURS["en"][number])])
            rows.append(f'{clip}\t"{COLOURS["en"][number]}\n')
        (root / f"{part}.tsv").write_text("".join(rows))
    with pytest.raises(InputError, match=r"set corpus\.clips"):
        read(Cvss, root)
    pairs = read(Cvss, root, clips=str(clips))
    assert [pair.split for pair in pairs] == ["train"] * 4 + ["valid", "test"]
    assert (pairs[1].source.language, pairs[1].target.text) == ("es", '"blue')
    shutil.move(clips, root)
    assert (
        cli(capsys, "run", "cvss/s2st", "--corpus", root, "--exp", tmp_path / "e", *BRIEF)[0] == 0
    )
    assert "nearest_es_en" in results_of(tmp_path / "e")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("".join(f"{en}\t{ko}\tCC-BY\n" for en, ko in SENTENCES), "utf-8"),
        ("Mine\n\nEnglish\tKorean\n" + "\r\n\r\n".join(map("\t".join, SENTENCES)), "utf-16"),
        ('en,ko\n"Yes, it is.","네, 그래요."\n"""No,"" he said.",아니요.\nGo!,가!\n', "cp949"),
    ],
)
def test_parallel_text_is_spoken(tmp_path, text, encoding):
    (table := tmp_path / "text.tsv").write_bytes(text.encode(encoding))
    pairs = read(SpokenText, table, voices={})
    assert [(pair.source.text, pair.target.text) for pair in pairs] == SENTENCES
    lengths = [len(read_audio(tmp_path / "out" / pair.target.audio)) for pair in pairs]
    assert lengths[0] > lengths[2] > 0


def test_the_korean_column_is_found_by_its_script(tmp_path):
    (table := tmp_path / "text.tsv").write_text("가!\tGo!\n", encoding="utf-8")
    (pair,) = read(SpokenText, table, voices={})
    assert (pair.source.language, pair.source.text, pair.target.language) == ("ko", "가!", "en")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Va\tGo\n", "no Korean column"),
        ("Go\t가\nStay\nRun\t뛰어\n", "line 2 does not fill 2 columns"),
        ("Go,가\nYes, sir,네\n", "line 2 has more or fewer cells"),
        ("Go\t가\n...\t네\n", "line 2: a sentence has no words"),
        ("", "has no rows"),
        ("en\tko\n", "has no rows"),
    ],
)
def test_bad_parallel_text_is_refused(tmp_path, text, cause):
    (table := tmp_path / "text.tsv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read(SpokenText, table)


def test_librispeech_trains_a_vocoder_that_a_translator_can_start_from(tmp_path, capsys):
    for subset, speaker in (("train-clean-100", 19), ("dev-clean", 84), ("test-other", 367)):
        (chapter := tmp_path / "LibriSpeech" / subset / str(speaker) / "7").mkdir(parents=True)
        texts = {f"{speaker}-7-{n:04}": f"{word} {speaker}" for n, word in enumerate(COLOURS["en"])}
        for name, text in texts.items():
            encode(audio := chapter / f"{name}.flac", speak(text), "flac", 16000)
        lines = (f"{name} {text.upper()}\n" for name, text in texts.items())
        (chapter / f"{speaker}-7.trans.txt").write_text("".join(lines))
    exp, words = tmp_path / "exp", ["--corpus", tmp_path / "LibriSpeech", "--config", "tiny"]
    assert cli(capsys, "run", "librispeech/vocoder", *words, "--exp", exp)[0] == 0
    assert {"resynthesis_uer", "resynthesis_uer_low"} <= set(results_of(exp))
    corpus = AudioCorpus(exp / "audio")
    speakers = {(each.split, each.speaker) for each in corpus.utterances}
    assert speakers == {("train", "19"), ("valid", "84"), ("test", "367")}
    system = transmodal.load(exp / "model")
    assert len(system.resynthesize(audio)) > 8000
    with pytest.raises(InputError, match="has no translator"):
        system.translate(audio, "ko")
    one_round = ["--set", "rounds=[{layer: 0, units: 8, updates: 0.1}]", "--exp", tmp_path / "h"]
    assert cli(capsys, "run", "librispeech/hubert", *words, *one_round)[0] == 0
    assert transmodal.load(tmp_path / "h" / "model").units(audio).units()
    refusal = cli(capsys, "run", "librispeech/s2st", *words, "--exp", tmp_path / "no")[2][0]
    assert "no translations" in refusal
    words = ["--init", exp / "model", "--exp", tmp_path / "both", *BRIEF]
    assert cli(capsys, "run", "phrases/s2st", *words)[0] == 0
    assert transmodal.load(tmp_path / "both" / "model").quantiser.kind == system.quantiser.kind


def test_kspon_transcripts_and_headerless_audio(tmp_path):
    samples, root = speak("세 시에 만나", "ko"), tmp_path / "kspon"
    for name in (
        "KsponSpeech_01/KsponSpeech_0001/KsponSpeech_000001",
        "eval_clean/KsponSpeech_E00001",
    ):
        (root / name).parent.mkdir(parents=True)
        (root / f"{name}.pcm").write_bytes(to_pcm(samples).tobytes() + b"\0")
    said = "o/ 어/ (3시) / (세 시)에 만+ 만나* b/ (PC)(피씨) 방"
    next(root.rglob("*_000001.pcm")).with_suffix(".txt").write_text(said, encoding="cp949")
    listed = "KsponSpeech_eval/eval_clean/KsponSpeech_E00001.pcm :: n/ 네.\n"
    (root / "eval_clean.trn").write_text(listed, encoding="utf-8")
    pairs = read(KsponSpeech, root)
    found = [(pair.split, pair.source.text) for pair in pairs]
    assert found == [("train", "어 세 시에 만 만나 피씨 방"), ("test", "네.")]
    assert np.allclose(read_audio(root / pairs[0].source.audio), samples, atol=1e-4)


def test_kaldi_segments_pairs_and_commands(tmp_path):
    samples, data = speak("one two three four five six"), tmp_path / "data"
    write_wav(tmp_path / "wav" / "a b.wav", [samples])

    def write(**files):
        for name, text in files.items():
            (data / "dev").mkdir(parents=True, exist_ok=True)
            (data / "dev" / name.replace("_", ".")).write_text(text)

    write(wav_scp="r flac -c -d -s wav/a b.wav |\n", segments="u r 0.5 1\nv r 1 -1\n")
    write(text="u two\n", utt2spk="u ann\nv ann\n")
    with pytest.raises(InputError, match="names no language"):
        read(KaldiDirectories, data)
    first, second = read(KaldiDirectories, data, language="en")
    assert (first.split, first.source.text, second.source.speaker) == ("valid", "two", "ann")
    for pair, part in ((first, samples[8000:16000]), (second, samples[16000:])):
        assert np.allclose(read_audio(tmp_path / "out" / pair.source.audio), part, atol=1e-3)
    write(wav_scp=f"r touch {tmp_path}/ran |\n")
    with pytest.raises(InputError, match="r is a command"):
        read(KaldiDirectories, data, language="en")
    write(wav_scp_es="u wav/a b.wav\n", wav_scp_en="u wav/a b.wav\n", text_es="u dos\n")
    (pair,) = read(KaldiDirectories, data)
    assert (pair.source.language, pair.target.text) == ("en", "dos")
