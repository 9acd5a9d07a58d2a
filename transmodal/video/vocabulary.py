"""The words of objects and the relations that a model knows."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from transmodal.errors import InputError
from transmodal.video.graphs import Graph


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    relations: list[str]

    @classmethod
    def of(cls, graphs: Iterable[Graph]) -> Vocabulary:
        words: set[str] = set()
        relations: set[str] = set()
        for graph in graphs:
            words.update(" ".join(graph.objects).split())
            relations.update(each[1] for scene in graph.scenes for each in scene.triplets)
        return cls(sorted(words), sorted(relations))

    def check(self, graph: Graph) -> None:
        used = Vocabulary.of([graph])
        for kind, names, known in (
            ("word", used.words, self.words),
            ("relation", used.relations, self.relations),
        ):
            if unknown := sorted(set(names) - set(known)):
                nearest = ", ".join(difflib.get_close_matches(unknown[0], known, cutoff=0))
                raise InputError(
                    f"{graph.source}: unknown {kind} '{unknown[0][:40]}'; nearest: {nearest}"
                )
