"""What the lipread recipe makes to train on, beside the clips: texts, alignments and faces."""

from collections.abc import Sequence
from pathlib import Path

from transmodal.files import read_text, write_text
from transmodal.lips.clips import Clip, write_clips
from transmodal.lips.spelling import write_spelling
from transmodal.lips.store import MouthCorpus
from transmodal.lips.talking import TalkingFace
from transmodal.lips.talking.scripts import given_lines, write_scripts
from transmodal.lips.talking.store import store_faces
from transmodal.lips.text import cleaned, phonemes_of, words_of
from transmodal.recipes.lips.config import LipreadConfig


def write_texts(clips: Sequence[Clip], config: LipreadConfig, exp: Path) -> None:
    """The tokens, and the language model's sentences: none that only a held-out clip says."""
    train, valid = ([c.text for c in clips if c.split == split] for split in ("train", "valid"))
    held_out = {clip.text for clip in clips} - set(train)
    path, language = config.language_model.text, config.language
    extra = [cleaned(line, language) for line in read_text(Path(path)).splitlines()] if path else []
    longest = config.language_model.training.max_tokens - 1
    usable = [text for text in extra if 0 < len(text) < longest and text not in held_out]
    for split, texts in (("train", train + usable), ("valid", valid)):
        write_text(exp / "text" / f"{split}.txt", "".join(f"{text}\n" for text in texts))
    said = train + [text for text, _ in given_lines(config.talking_faces, language) if text]
    if not (exp / "tokens").exists():
        write_spelling(
            exp / "tokens", said, language, config.pieces, config.model.phoneme_layers > 0
        )


def write_words(config: LipreadConfig, exp: Path) -> None:
    from transmodal.lips.alignment import aligned_clips

    def pronounce(text: str) -> list[tuple[str, Sequence[str]]]:
        """Without a phoneme branch, the language may have no phonemes; letters serve then."""
        words, language = words_of(text, config.language), config.language
        return [(w, phonemes_of(w, language) if config.model.phoneme_layers else w) for w in words]

    write_clips(exp / "words", aligned_clips(MouthCorpus(exp / "mouths"), pronounce))


def write_faces(face: TalkingFace, config: LipreadConfig, exp: Path) -> None:
    corpus = MouthCorpus(exp / "mouths", exp / "words")
    face.study(corpus)
    scripts = write_scripts(corpus, config.talking_faces, config.language, config.seed)
    store_faces(face, scripts, exp / "faces", config.seed)
