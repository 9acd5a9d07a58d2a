"""Talking faces: new training clips, in which a known speaker says something else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from transmodal.lips.store import MouthCorpus
from transmodal.media import Waveform
from transmodal.pictures import Pixels


@dataclass(frozen=True)
class Script:
    text: str
    words: Sequence[str]
    item: int  # A training clip of the speaker who is to say it.
    speech: Callable[[], Waveform]  # The driving audio, made only if it is asked for.


class Cut(NamedTuple):
    """Frames of a training clip. A list of them takes no room, where its pixels would."""

    item: int
    start: int
    stop: int


class TalkingFace(Protocol):
    """Registered in `transmodal.talking_faces`. Building one checks that it can run."""

    Options: ClassVar[type[Any]]

    def __init__(self, options: Any) -> None: ...

    def study(self, corpus: MouthCorpus) -> None:
        """Meet the clips, whose words are aligned. Only those that train may be used."""

    def animate(self, script: Script, rng: np.random.Generator) -> Pixels | list[Cut]:
        """The mouth that says `script`. An InputError skips it."""
