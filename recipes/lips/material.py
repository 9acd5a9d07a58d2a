"""What the lipread recipe makes to train on, beside the clips: texts and talking faces."""

from collections.abc import Sequence
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import read_text, write_text
from transmodal.lips.clips import Clip
from transmodal.lips.spelling import Spelling, write_spelling
from transmodal.lips.store import MouthCorpus, Word
from transmodal.lips.talking import TalkingFace
from transmodal.lips.talking.scripts import given_lines, write_scripts
from transmodal.lips.talking.store import store_faces
from transmodal.lips.text import cleaned
from transmodal.recipes.lips.config import LipreadConfig
from transmodal.runtime import pick_device, progress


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


def write_faces(face: TalkingFace, config: LipreadConfig, exp: Path, weights: Path | None) -> None:
    """`weights` are the previous phase's, which align the clips that the corpus does not."""
    corpus = MouthCorpus(exp / "mouths")
    words = {item: corpus.words(item) for item in corpus.select("train") if face.needs_words}
    if unaligned := [item for item, found in words.items() if not found]:
        if weights:
            words |= _aligned(corpus, unaligned, config, exp, weights)
        elif len(unaligned) == len(words):
            raise InputError(
                f"{config.talking_faces.kind} needs word alignments, and the corpus has none; "
                "start with a phase without faces, whose model will align it"
            )
    face.study(corpus, words)
    scripts = write_scripts(corpus, config.talking_faces, config.language, config.seed)
    store_faces(face, scripts, exp / "faces", config.seed)


def _aligned(
    corpus: MouthCorpus, items: Sequence[int], config: LipreadConfig, exp: Path, weights: Path
) -> dict[int, list[Word]]:
    from transmodal.lips.alignment import align_words
    from transmodal.lips.network import LipNetwork
    from transmodal.lips.parts import loaded

    spelling = Spelling(exp / "tokens")
    network = LipNetwork(config.model, len(spelling.tokens), len(spelling.phonemes))
    loaded(network, weights, pick_device())
    return {
        item: align_words(network, spelling, corpus.frames(item), corpus.clips[item].text)
        for item in progress(items, "aligning")
    }
