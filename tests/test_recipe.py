import json
import re
import shutil
import subprocess

import pytest

import transmodal
from tests.helpers import LEARNING, cli, nearest, results_of, write_colour_pairs
from tests.source_tree import ROOT
from transmodal.report import Report
from transmodal.running import Run
from transmodal.speech.unit_corpus import UnitCorpus

TINY = ["run", "phrases/s2st", "--config", "tiny"]


def test_the_system_learns_both_directions(trained):
    results = results_of(trained)
    for direction in ("ko_en", "en_ko"):
        assert results[f"nearest_{direction}"] >= 80
        assert results[f"nearest_{direction}_audio"] >= 60
        assert results[f"nearest_{direction}_shuffled"] <= 20
    assert all(isinstance(value, float) for value in results.values()) and results["minutes"] > 0


def test_no_test_recording_is_trained_on_in_either_direction(trained):
    audio = UnitCorpus(trained / "units").audio
    used = {
        split: {
            end
            for links in audio.directions(split).values()
            for link in links
            for end in (link.source, link.target)
        }
        for split in ("train", "test")
    }
    assert set(audio.directions("train")) == {("ko", "en"), ("en", "ko")}
    assert len(used["test"]) == 32 and not used["train"] & used["test"]


def test_a_copied_experiment_is_rescored_by_a_recogniser_without_retraining(
    trained, colours, tmp_path, capsys
):
    exp = shutil.copytree(trained, tmp_path / "copy")
    judge = "wav2vec2:facebook/wav2vec2-base-960h"
    scoring = f"scoring={{recognisers: ['{judge}'], usable_cer: 70, trial_sentences: 4}}"
    Run(
        "pairs/s2st", corpus=colours, exp=exp, config="tiny", overrides=[*LEARNING, scoring]
    ).start()
    assert capsys.readouterr().out.count("up to date") == 9
    results = results_of(exp)
    assert {"asr_bleu_ko_en", "asr_bleu_ko_en_resynthesis", "asr_bleu_ko_en_reference"} <= set(
        results
    )
    assert (
        results["asr_cer_en_ko_reference"] > 70
        and "asr_bleu_en_ko" not in results
        and "uer_en_ko" in results
    )
    words = ["--ref", exp / "score/ko_en/text", "--hyp", exp / "decode/ko_en/translation", "--json"]
    assert json.loads(cli(capsys, "score", "cer", *words)[1])["score"] == pytest.approx(
        results["asr_cer_ko_en"], abs=0.01
    )


@pytest.mark.long
def test_fine_tuning_adds_a_language_and_keeps_the_old_ones(trained, korean, tmp_path):
    spanish = write_colour_pairs(tmp_path, "es", "en")
    overrides = [
        *LEARNING,
        "fine_tuning={rehearsal_pairs: 200, learning_rate_factor: 1}",
        "translator.training.updates=1600",
    ]
    exp = Run(
        "pairs/s2st",
        corpus=spanish,
        exp=tmp_path / "exp",
        config="tiny",
        overrides=overrides,
        init=str(trained / "model"),
    ).start()
    assert min(results_of(exp)["nearest_es_en"], results_of(exp)["nearest_en_es"]) >= 70
    system = transmodal.load(exp / "model")
    assert system.languages == ("en", "ko", "es")
    assert system.units(tmp_path / "es" / "0.wav").language == "es"
    references = [
        system.units(trained / "decode/ko_en/reference" / path.name).units() for path in korean
    ]
    translations = system.translate_units(system.units_of_each(korean), "en")
    kept = [nearest(each.units(), references) == index for index, each in enumerate(translations)]
    assert sum(kept) >= 0.6 * len(kept)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--set", "translator.model.wdith=8"], "translator.model.wdith: unknown key"),
        (["--set", "vocoder.model.depth=8"], "depth: unknown key"),
        (["--set", "vocoder.kind=hifigan"], "hifigan needs training.optimizer adam"),
        (["--set", "speakers.encoder=ears"], "'ears' is not one of the speakers"),
        (["--set", "corpus.size=8"], "size: unknown key"),
        (["--set", "translator.training.updates=many"], "updates: Input should be a valid integer"),
        (["--set", "translator.model.heads=5"], "multiple of twice the heads"),
        (["--set", "codebook.features.encoder=ears"], "'ears' is not one of the encoders"),
        (["--config", "huge"], "no such config"),
        (["--stage", "12"], "stages 1 to 11"),
        (["--init", "nowhere"], "no such model folder"),
    ],
)
def test_mistakes_fail_before_stage_one(tmp_path, capsys, words, cause):
    status, _, (error,) = cli(capsys, *TINY, "--exp", tmp_path / "exp", *words)
    assert status == 1 and cause in error
    assert not (tmp_path / "exp").exists()


def test_fine_tuning_cannot_replace_its_own_start(trained, capsys):
    assert (
        "would replace it"
        in cli(capsys, *TINY, "--exp", trained, "--init", trained / "model")[2][0]
    )


@pytest.mark.parametrize("config", ["tiny", "mini", "paper"])
def test_dry_run_prints_the_commands_and_writes_nothing(tmp_path, config):
    words = ["--config", config, "--dry-run", "--stop_stage", "7"]
    printed = subprocess.check_output([ROOT / "run.sh", *words], cwd=tmp_path, text=True)
    assert printed.count("fairseq-train ") == 2 and printed.count("== stage") == 7
    assert not list(tmp_path.iterdir())


def test_report_is_self_contained_and_text_stays_text(trained, tmp_path):
    page = (trained / "report.html").read_text()
    assert "<audio" in page and page.count("<img") == 3
    assert set(re.findall(r'src="(\w+):', page)) == {"data"} and page.count('src="') == page.count(
        'src="data:'
    )
    report = Report("<script>")
    report.table(["<script>"], [['"><script>']])
    report.write(tmp_path / "report.html")
    assert "<script>" not in (tmp_path / "report.html").read_text()
