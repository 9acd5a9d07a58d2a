"""Diffusion, DiffNorm's networks, and the recipe that compares decoders."""

import json
import math
import shlex

import pytest
import sacrebleu
import torch

import transmodal
from tests.helpers import cli, results_of, takes_an_update
from transmodal import InputError
from transmodal.local.phrases import SpokenPhrases
from transmodal.nn.diffusion import Diffusion
from transmodal.nn.muon import Muon
from transmodal.running import Run
from transmodal.scoring.bootstrap import score
from transmodal.scoring.metrics import AsrBleuOfSeveral
from transmodal.speech.diffnorm.networks import Normaliser, UnitVae
from transmodal.speech.diffnorm.settings import DenoiserShape, Noise, VaeShape
from transmodal.speech.lessons import Lessons
from transmodal.speech.unit_corpus import UnitCorpus


def test_the_schedule_has_the_published_signal_scales():
    scales = Diffusion(200).signal_share(torch.tensor([50, 100, 120])).sqrt()
    assert scales.tolist() == pytest.approx([0.92, 0.70, 0.58], abs=0.01)


def test_the_loss_is_the_noise_error_with_min_snr_weights():
    diffusion, clean, seen = Diffusion(200), torch.randn(50, 3), {}

    def predict(noisy, steps):
        seen.update(noisy=noisy, share=diffusion.signal_share(steps)[:, None])
        return torch.randn_like(noisy)

    errors, estimate = diffusion.errors(predict, clean)
    noisy, share = seen["noisy"], seen["share"]
    noise, guess = ((noisy - share.sqrt() * x) / (1 - share).sqrt() for x in (clean, estimate))
    ratio = share / (1 - share)
    assert torch.allclose(errors, ratio.clamp(max=5) / ratio * (noise - guess) ** 2, atol=1e-3)


@pytest.mark.parametrize("stride", [1, 5])
def test_denoising_gaussian_data_gives_the_known_answer(stride):
    diffusion, spread, noisy = Diffusion(200), 0.5, torch.randn(20)

    def ideal(x, steps):
        share = diffusion.signal_share(steps)
        clean = share.sqrt() * spread**2 / (share * spread**2 + 1 - share) * x
        return (share.sqrt() * x - clean) / (1 - share).sqrt()

    share = float(diffusion.signal_share(torch.tensor(120)))
    expected = noisy * spread / math.sqrt(share * spread**2 + 1 - share)
    assert torch.allclose(diffusion.denoised(ideal, noisy, 120, stride), expected, rtol=0.05)


def test_normalising_mends_odd_units_and_keeps_the_words():
    centroids = torch.nn.functional.normalize(torch.randn(12, 16), dim=1)
    words = torch.arange(12).view(3, 4)

    def speech(count):
        clean = words[torch.randint(3, (count, 3))].flatten(1)
        units = torch.where(torch.rand(clean.shape) < 0.1, torch.randint_like(clean, 12), clean)
        return 4 * centroids[units] + 0.1 * torch.randn(count, 12, 16), units, clean

    def train(network, steps):
        optimizer = Muon([each for each in network.parameters() if each.requires_grad], 0.02, 0.0)
        for step in range(steps):
            for group in optimizer.param_groups:
                group["lr"] = 0.02 * (1 - step / steps)
            optimizer.zero_grad()
            sum(network(*speech(32)[:2]).values()).backward()
            optimizer.step()

    vae = UnitVae(VaeShape(32, 2, 1, 1, latent=8), 16, 12)
    vae.start_from_codebook(centroids)
    train(vae, 150)
    normaliser = Normaliser(DenoiserShape(32, 2, 2, 1), vae)
    normaliser.fit_scale(speech(100)[0])
    train(normaliser, 400)
    features, units, clean = speech(100)

    def normalised(start, temperature):
        return normaliser.eval().normalise(
            features, Noise(start, temperature), 10, torch.Generator()
        )

    assert (normalised(1, 1) != units).float().mean() < 0.01
    assert (normalised(170, 0) != clean).sum() < 0.5 * (units != clean).sum()
    assert (normalised(199, 1) != clean).float().mean() > 0.4


def test_several_references_score_as_in_sacrebleu():
    references = [
        ("Today the man ate the egg.", "The man ate the egg today."),
        ("Did he go home?",),
    ]
    heard = ["the man ate an egg today", "did he go home"]
    streams = [["today the man ate the egg", heard[1]], ["the man ate the egg today", None]]
    found = score(AsrBleuOfSeveral("en"), references, heard)
    assert found.score == pytest.approx(sacrebleu.corpus_bleu(heard, streams).score)


def test_the_phrasebook_has_several_voices_and_wordings():
    options = SpokenPhrases.Options(200, 5, 30, english_voices=("a", "b"), rewordings=True)
    pairs = list(SpokenPhrases(None, options)._plan())
    train = [pair for pair in pairs if pair.split == "train"]
    gifts = [pair.target.text for pair in train if " gave " in pair.target.text]
    assert len({pair.source for pair in train}) == len(train) == 200
    assert 0.25 < sum(" to the " in text for text in gifts) / len(gifts) < 0.75
    assert len({(pair.source.speaker, pair.target.speaker) for pair in train}) == 8
    test = [pair for pair in pairs if pair.split == "test"]
    assert len({pair.source for pair in test}) == 30 < len({pair.target.text for pair in test})


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    exp = tmp_path_factory.mktemp("compared") / "exp"
    fewer = ["systems={cmlm_diffnorm: null, cmlm_guided: null}", "corpus.test=3"]
    return Run("phrases/diffnorm", exp=exp, config="tiny", overrides=fewer).start()


def test_the_comparison_reports_every_system(compared):
    results = results_of(compared)
    for name in ("ar", "cmlm", "cmlm_1", "cmlm_diffnorm_guided", "ctc", "resynthesis"):
        assert 0 <= results[f"asr_bleu_{name}_low"] <= results[f"asr_bleu_{name}_high"] <= 100
    assert results["asr_bleu_reference"] > results["asr_bleu_ar"]
    # Barely trained, the one-pass decoder may write only blanks, and so no units a second.
    assert min(results["units_a_second_ar"], results["units_a_second_cmlm"]) > 0
    assert "units_a_second_ctc" in results and "asr_bleu_cmlm_guided" not in results
    assert "Quality against latency" in (compared / "report.html").read_text()


def test_validation_chooses_the_noise_and_the_targets_change(compared):
    choice = json.loads((compared / "normalised/choice.json").read_text())
    best = min(choice["validation"][1:], key=lambda e: e["same_words"] / e["other_words"])
    assert choice["noise"] == best["noise"] and len(choice["validation"]) == 7
    corpus = UnitCorpus(compared / "units")
    lessons = Lessons(corpus, None, compared / "normalised")
    targets = corpus.audio.select("train", "en")
    assert any(lessons.target(each) != corpus.units(each).tolist() for each in targets)
    logs = {
        name: (compared / "translators" / name / "train.log").read_text()
        for name in ("cmlm", "cmlm_diffnorm_guided")
    }
    assert [str(compared / "normalised") in log for log in logs.values()] == [False, True]


def test_each_system_is_a_bundle_for_one_direction(compared, tmp_path, capsys):
    bundle, recording = compared / "models/cmlm_diffnorm_guided", compared / "data/ko/test00000.wav"
    assert transmodal.load(bundle).decoding.guidance == 0.5
    words = ["translate", recording, "--model", bundle, "--out-dir", tmp_path]
    assert cli(capsys, *words, "--to", "en")[0] == 0 and (tmp_path / recording.name).exists()
    with pytest.raises(InputError, match="not trained to translate into ko"):
        transmodal.load(compared / "model").translate(recording, "ko")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("systems.ctc.teacher=cmlm", "must be autoregressive"),
        ("systems.ar.guidance=1", "for the decoder cmlm"),
        ("systems={../x: {title: x, decoder: ctc}}", "only letters"),
        ("systems.ctc.corruption.mask=0.1", "unknown key"),
        ("diffnorm.denoising.starts=[200]", "below the steps"),
    ],
)
def test_a_bad_comparison_is_refused_at_once(tmp_path, setting, cause):
    with pytest.raises(InputError, match=cause):
        Run("phrases/diffnorm", exp=tmp_path / "exp", overrides=[setting]).start()
    assert not (tmp_path / "exp").exists()


def test_s2st_normalises_by_config_and_the_paper_sizes_take_an_update(colours, tmp_path, capsys):
    exp = tmp_path / "exp"
    overrides = ["translator={normalised: true, target: en, model: {source: filterbanks}}"]
    Run("pairs/s2st", corpus=colours, exp=exp, config="tiny", overrides=overrides).start()
    results = results_of(exp)
    assert "diffnorm_start" in results and "uer_ko_en" in results and "uer_en_ko" not in results
    (exp / "translators").mkdir()
    (exp / "translators/cmlm_diffnorm_guided").symlink_to(exp / "translator")
    capsys.readouterr()
    Run("pairs/diffnorm", corpus=colours, exp=exp, config="paper", dry_run=True).start()
    lines = capsys.readouterr().out.splitlines()
    for folder in ("vae", "diffusion", "translators/cmlm_diffnorm_guided"):
        (command,) = (line for line in lines if f"--save-dir {exp / folder} " in line)
        takes_an_update(shlex.split(command), tmp_path)
