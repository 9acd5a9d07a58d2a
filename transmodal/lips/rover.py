"""ROVER (Fiscus, 1997): align several systems' words, and vote at each place."""

from collections.abc import Sequence

Vote = tuple[str, float]  # A word and its confidence.

_NOTHING: Vote = ("", 0.5)
_CONFIDENCE_WEIGHT = 0.99  # Of one vote, so that confidence only settles ties.


def vote(ballots: Sequence[Sequence[Vote]]) -> list[str]:
    places: list[list[Vote]] = []
    for voters, ballot in enumerate(ballots):
        places = _aligned(places, ballot, voters)
    return [word for word in map(_winner, places) if word]


def _winner(place: Sequence[Vote]) -> str:
    def support(word: str) -> float:
        confidences = [confidence for each, confidence in place if each == word]
        return len(confidences) + _CONFIDENCE_WEIGHT * max(confidences)

    return max((word for word, _ in place), key=support)


def _aligned(places: list[list[Vote]], ballot: Sequence[Vote], voters: int) -> list[list[Vote]]:
    """Add `ballot` by least edit distance, where a word matches any that a place has."""

    def mismatch(place: int, word: str) -> bool:
        return all(each != word for each, _ in places[place])

    costs = [list(range(len(ballot) + 1))]
    for place in range(len(places)):
        above, skipping = costs[-1], mismatch(place, "")
        row = [above[0] + skipping]
        for at, (word, _) in enumerate(ballot):
            row.append(
                min(above[at] + mismatch(place, word), above[at + 1] + skipping, row[-1] + 1)
            )
        costs.append(row)
    merged, place, at = [], len(places), len(ballot)
    while place or at:
        here = costs[place][at]
        if (
            place
            and at
            and here == costs[place - 1][at - 1] + mismatch(place - 1, ballot[at - 1][0])
        ):
            place, at = place - 1, at - 1
            merged.append([*places[place], ballot[at]])
        elif place and here == costs[place - 1][at] + mismatch(place - 1, ""):
            place -= 1
            merged.append([*places[place], _NOTHING])
        else:
            at -= 1
            merged.append([*[_NOTHING] * voters, ballot[at]])
    return merged[::-1]
