"""The keys that conf/diffnorm/*.yaml add to those of conf/s2st/."""

import re
from dataclasses import asdict, dataclass, field, replace

from transmodal.config import Settings, validate
from transmodal.recipes.speech.config import TranslationConfig, TranslatorConfig
from transmodal.speech.settings import CorruptionSettings


@dataclass
class System(Settings):
    """All that may differ between translators, so their sizes and budgets are equal."""

    title: str
    decoder: str
    normalised: bool = False
    guidance: float = 0.0
    teacher: str = ""  # An earlier, autoregressive system to distil.
    corruption: dict[str, float] = field(default_factory=dict)  # Changes to the shared one.
    iterations: list[int] = field(default_factory=lambda: [1])  # The last is for the table.

    def check(self) -> None:
        if min(self.iterations, default=0) < 1:
            raise ValueError("iterations must list numbers above 0")
        if self.decoder != "cmlm" and (self.guidance or self.iterations != [1]):
            raise ValueError("guidance and iterations are for the decoder cmlm")

    def translator(self, shared: TranslatorConfig) -> TranslatorConfig:
        null_share = shared.model.null_share if self.guidance else 0.0
        model = replace(shared.model, decoder=self.decoder, null_share=null_share)
        values = asdict(shared.corruption) | self.corruption
        corruption = validate(CorruptionSettings, values, f"{self.title}: corruption")
        return replace(
            shared,
            model=model,
            corruption=corruption,
            normalised=self.normalised,
            distil=bool(self.teacher),
        )


@dataclass
class ComparisonConfig(TranslationConfig):
    systems: dict[str, System | None]  # A config leaves one out with null.
    timed_sentences: int

    def chosen(self) -> dict[str, System]:
        return {name: system for name, system in self.systems.items() if system}

    def check(self) -> None:
        super().check()
        self.require_positive("timed_sentences")
        if not (self.translator.target and self.chosen()):
            raise ValueError("a comparison needs translator.target, and systems")
        teachers = [""]
        for name, system in self.chosen().items():
            if not re.fullmatch(r"\w+", name):
                raise ValueError(f"systems: '{name}' may hold only letters, digits and _")
            if system.teacher not in teachers:
                raise ValueError(f"systems.{name}: the teacher must be autoregressive, and earlier")
            if system.guidance and not self.translator.model.null_share:
                raise ValueError(f"systems.{name}: guidance needs null_share above 0")
            if system.translator(self.translator).model.decoder == "autoregressive":
                teachers.append(name)
