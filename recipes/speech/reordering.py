"""Further training pairs whose two sides run in the same word order."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from transmodal.files import digest_values
from transmodal.recipes.speech.config import ReorderingConfig
from transmodal.reordering import Order, words
from transmodal.reordering.cache import reorder_cached
from transmodal.speech.pairs import Pair, Side
from transmodal.speech.speaking import speak_pairs


def reordered_pairs(
    pairs: Sequence[Pair], config: ReorderingConfig, folder: Path, cache: Path, jobs: int
) -> list[Pair]:
    """Each training transcript, spoken in the other side's order, with that side's own speech."""
    requests: dict[tuple[str, Order], list[tuple[Pair, Side, Side]]] = defaultdict(list)
    for pair in pairs:
        for side, other in ((pair.source, pair.target), (pair.target, pair.source)):
            own, wanted = (config.orders.get(each.language) for each in (side, other))
            if pair.split == "train" and side.text and own and wanted and own != wanted:
                requests[side.language, wanted].append((pair, side, other))
    if not requests:
        print("   nothing to reorder: no training texts in languages whose orders differ")
    made: list[Pair] = []
    for (language, order), chosen in requests.items():
        texts = [side.text for _, side, _ in chosen]
        answers = reorder_cached(config.reorderer, texts, language, order, cache)
        voices, tag = config.voices.get(language) or [f"espeak:{language}"], f"{language}-{order}"
        before = len(made)
        for index, (pair, side, other) in enumerate(chosen):
            if (text := answers[side.text]) and words(text) != words(side.text):
                voice = voices[index % len(voices)]
                spoken = Side(tag, f"{tag}/{digest_values(text, voice)}.wav", text, voice)
                made.append(Pair(f"{pair.id}+{tag}", "train", spoken, other))
        failed = sum(answers[text] is None for text in texts)
        print(
            f"   {tag}: {len(made) - before} of {len(texts)} reordered; {failed} failed the check"
        )
    speak_pairs(made, folder, jobs)
    return made
