"""ASR-BLEU of each condition, against all the right translations and against one."""

from dataclasses import dataclass
from pathlib import Path

from transmodal.errors import InputError
from transmodal.manifest import read_manifest, write_manifest
from transmodal.recipes.comparison.config import ComparisonConfig
from transmodal.recipes.comparison.decoding import CEILINGS, conditions, recording, test_sentences
from transmodal.recipes.speech.scoring import RESULTS_FILE, choose_recogniser, stored_transcripts
from transmodal.scoring.bootstrap import Score, score
from transmodal.scoring.metrics import AsrBleu, AsrBleuOfSeveral
from transmodal.speech.audio_corpus import AudioCorpus

BASELINE = "cmlm"  # The system that the others are tested against.


@dataclass(frozen=True)
class Row:
    condition: str
    all_references: Score
    one_reference: Score


def read_rows(folder: Path) -> dict[str, Row]:
    return {row.condition: row for row in read_manifest(folder / RESULTS_FILE, Row)}


def score_systems(
    audio: AudioCorpus, decoded: Path, folder: Path, config: ComparisonConfig
) -> None:
    language = config.translator.target
    recogniser, _ = choose_recogniser(audio, language, config.scoring)
    references, sentences = [], []
    for sentence in test_sentences(audio, language):
        if texts := tuple(filter(None, (audio.utterances[n].text for n in sentence.references))):
            references.append(texts)
            sentences.append(sentence)
    if not (recogniser and sentences):
        raise InputError(f"a comparison needs test texts in {language}, and a recogniser for them")
    heard = {
        name: stored_transcripts(
            recogniser,
            [recording(decoded / name, each) for each in sentences],
            language,
            folder / f"{name}.txt",
        )
        for name in (*(name for _, _, name in conditions(config)), *CEILINGS)
    }
    firsts, baseline = [each[0] for each in references], heard.get(BASELINE)
    rows = (
        Row(
            name,
            score(AsrBleuOfSeveral(language), references, texts, baseline, recogniser),
            score(AsrBleu(language), firsts, texts, baseline, recogniser),
        )
        for name, texts in heard.items()
    )
    write_manifest(folder / RESULTS_FILE, rows)
