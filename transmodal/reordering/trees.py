"""Reordering by rules over a dependency parse, offline. It cannot lose or invent a word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

from transmodal.errors import InputError
from transmodal.reordering import Order, bare

# Relations of Universal Dependencies, and of the older scheme in spaCy's English models.
_OBJECTS = {"obj", "dobj", "iobj", "dative", "attr", "acomp", "oprd", "pobj", "pcomp"}
_CLAUSES = {"ccomp", "xcomp"}
_OBLIQUES = {"obl", "prep", "agent", "npadvmod"}
_NOUN_MODIFIERS = {"acl", "relcl", "nmod", "prep"}
_MARKERS = {"aux", "auxpass", "cop", "neg", "mark", "case"}
_NOUNS = {"NOUN", "PROPN", "PRON", "NUM"}


@dataclass(frozen=True)
class Word:
    text: str
    head: int | None
    relation: str
    part: str  # Of speech.


class ParserReorderer:
    """`model` is a spaCy pipeline's name or folder, in which {language} stands for the language."""

    def __init__(self, model: str) -> None:
        self._model = model

    def reorder(self, texts: Sequence[str], language: str, order: Order) -> Iterator[str | None]:
        parser = _parser(self._model.replace("{language}", language) or _largest(language))
        for text, parsed in zip(texts, parser.pipe(texts), strict=True):
            tree = _words_of(parsed)
            said = (bare(tree[index].text) for index in linearise(tree, order))
            yield " ".join(filter(None, said)) + ("?" if "?" in text[-2:] else ".")


def _largest(language: str) -> str:
    """Of spaCy's own pipelines that are installed."""
    genre = "web" if language in ("en", "zh") else "news"
    names = [f"{language}_core_{genre}_{size}" for size in ("lg", "md", "sm")]
    return next(filter(find_spec, names), names[-1])


@cache
def _parser(name: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise InputError("the parser reorderer needs spaCy: pip install spacy") from error
    try:
        return spacy.load(name, exclude=["ner", "lemmatizer"])
    except OSError as error:
        raise InputError(f"{name}: no such parser; try python -m spacy download {name}") from error


def _words_of(parsed: Any) -> list[Word]:
    """Tokens with no space between them move as one word, in the role of the highest of them."""
    groups: list[list[Any]] = [[]]
    for token in parsed:
        groups[-1].append(token)
        if token.whitespace_ or token.is_space:
            groups.append([])
    groups = [group for group in groups if group]
    owner = {token.i: index for index, group in enumerate(groups) for token in group}
    words = []
    for group in groups:
        said = [token for token in group if not token.is_punct or any(token.children)]
        top = min(said or group, key=lambda token: len(list(token.ancestors)))
        head = None if top.head == top else owner[top.head.i]
        text = "".join(token.text for token in group).strip()
        words.append(Word(text, head, top.dep_.partition(":")[0], top.pos_))
    return words


def linearise(tree: Sequence[Word], order: Order) -> list[int]:
    """The places of the words in the new order. Each phrase stays in one piece."""
    dependents = defaultdict(list)
    for index, word in enumerate(tree):
        dependents[word.head].append(index)
    rank = _head_final_rank if order == "sov" else _head_first_rank

    def phrase(head: int) -> list[int]:
        ranks = {each: rank(tree[each], tree[head], each < head) for each in dependents[head]}
        ranks[head] = 0
        # Markers mirror round their head: "did not eat" becomes "eat not did".
        members = sorted(
            ranks, key=lambda each: (ranks[each], -each if abs(ranks[each]) == 2 else each)
        )
        return [place for each in members for place in ([head] if each == head else phrase(each))]

    return [place for root in dependents[None] for place in phrase(root)]


def _head_final_rank(word: Word, head: Word, before: bool) -> int:
    """Where a dependent goes: negative before its head, and further from it as the size grows."""
    if word.relation in ("prt", "flat", "fixed") or (word.relation == "compound" and not before):
        return 1
    if word.relation in _MARKERS:
        return 2 if before else 1
    if before:
        return -5
    if head.part in _NOUNS and word.relation in _NOUN_MODIFIERS:
        return -6
    if word.relation in _OBJECTS | _CLAUSES:
        return -3
    return -4 if word.relation in {*_OBLIQUES, "advmod", "advcl"} else 3


def _head_first_rank(word: Word, head: Word, before: bool) -> int:
    if not before:
        return -2 if word.relation == "aux" else 1 if word.relation in _MARKERS else 6
    if word.relation in _OBJECTS:
        return 3
    # Korean treebanks also call a noun with an adverbial particle `advcl`.
    if word.relation in _OBLIQUES or (word.relation == "advcl" and word.part in {*_NOUNS, "ADV"}):
        return 4
    return 5 if word.relation in {*_CLAUSES, "acl"} else -3
