"""Gathering the trained parts, and what inference needs to know of the corpus, into a bundle."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from transmodal.pauses import Cutter, longest_pause
from transmodal.recipes.speech.config import SpeechConfig
from transmodal.recipes.speech.translator import TranslatorTraining
from transmodal.recipes.training import Training
from transmodal.runtime import in_groups
from transmodal.speakers import load_speaker_encoder
from transmodal.speech.audio_corpus import AudioCorpus
from transmodal.speech.parts import Description, build_vocoder, save_parts
from transmodal.speech.unit_corpus import UnitCorpus
from transmodal.speech.vocoder import Vocoder
from transmodal.speech.voice_corpus import VoiceCorpus
from transmodal.units.quantiser import Quantiser

_CANDIDATE_VOICES = 8
_TRIAL_UNITS = 1200
_SAMPLED_UTTERANCES = 2000


def export_bundle(
    exp: Path,
    folder: Path,
    config: SpeechConfig,
    vocoder: Training,
    translator: TranslatorTraining | None,
) -> None:
    if folder.exists():
        return
    weights = {"vocoder": vocoder.weights()}
    corpus, quantiser = UnitCorpus(exp / "units"), Quantiser(exp / "codebook")
    corpus.vocabulary.kind.require_same(quantiser.kind, quantiser.folder)
    voices = VoiceCorpus(exp / "speakers")
    speaker = build_vocoder(config.vocoder.kind, config.vocoder.model, quantiser.kind, voices.width)
    speaker.load_state_dict(weights["vocoder"])
    speaker.to(quantiser.device).eval()
    profiles = {}
    for language in corpus.vocabulary.languages:
        if not corpus.audio.select("train", language):  # An imported tag that the corpus lacks.
            continue
        # With the perturbed copies, a language is known by its sounds and less by its microphone.
        copies = range(1 + corpus.perturbed_copies)
        counts = torch.tensor(sum(corpus.usage(language, copy) for copy in copies)) + 1
        profiles[f"usage.{language}"] = (counts / counts.sum()).log()
        profiles[f"voice.{language}"] = _clearest_voice(
            corpus, voices, language, speaker, quantiser
        )
    description = Description(
        corpus.vocabulary,
        [],
        None,
        config.vocoder.kind,
        config.vocoder.model,
        _cutter(corpus.audio),
        1,
        voices.encoder_kind,
    )
    if translator:
        description = translator.described(description)
        weights["translator"] = translator.training.weights()
    encoder = load_speaker_encoder(f"{voices.encoder_kind}:{voices.encoder_folder}")
    parts = weights | {"languages": profiles}
    save_parts(folder, description, quantiser.folder, encoder, parts)


def _cutter(audio: AudioCorpus) -> Cutter:
    """Cut long recordings into pieces like the ones that the model was trained on."""
    utterances = audio.select("train")
    sample = utterances[:: 1 + len(utterances) // _SAMPLED_UTTERANCES]
    inner_pause = np.percentile([longest_pause(audio.waveform(each)) for each in sample], 99)
    longest = max(map(audio.seconds, utterances))
    return Cutter(round(float(np.clip(inner_pause + 0.06, 0.3, 1.5)), 2), round(1.25 * longest, 2))


def _clearest_voice(
    corpus: UnitCorpus, vectors: VoiceCorpus, language: str, vocoder: Vocoder, quantiser: Quantiser
) -> Tensor:
    """Of the language's main speakers, the one in whose voice units best survive being spoken."""
    audio = corpus.audio
    by_speaker = defaultdict(list)
    for utterance in audio.select("train", language):
        by_speaker[audio.utterances[utterance].speaker].append(utterance)
    groups = sorted(by_speaker.values(), key=len, reverse=True)[:_CANDIDATE_VOICES]
    voices = [torch.stack([vectors.voice(each) for each in group]).mean(dim=0) for group in groups]
    # Unnamed speakers may be many, and their mean nobody's voice: try single recordings too.
    voices += [vectors.voice(each) for each in by_speaker.get("", [])[:_CANDIDATE_VOICES]]
    if len(voices) == 1 or not vectors.width:
        return voices[0]
    held_out = audio.select("valid", language) or audio.select("train", language)
    sentences = next(in_groups(map(corpus.units, held_out), len, _TRIAL_UNITS))

    def errors(voice: Tensor) -> int:
        heard = quantiser.quantise(vocoder.speak(sentences, voice))
        return sum(
            Levenshtein.distance(said.tolist(), units.tolist())
            for said, (units, _) in zip(sentences, heard, strict=True)
        )

    return min(voices, key=errors)
