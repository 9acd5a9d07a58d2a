"""A request to run a recipe, as `transmodal run` and Python both make it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from transmodal import registry
from transmodal.errors import InputError
from transmodal.runtime import cores
from transmodal.stages import Experiment, Stage


class Recipe(Protocol):
    """Registered in `transmodal.recipes`. Building one checks its config and writes nothing."""

    def __init__(self, run: "Run", experiment: Experiment) -> None: ...

    def stages(self) -> Sequence[Stage]: ...

    def closing_words(self) -> str:
        """What to tell the user when every stage is done."""


@dataclass(frozen=True)
class Run:
    name: str  # CORPUS/RECIPE
    stage: int = 1
    stop_stage: int | None = None
    corpus: Path | None = None
    exp: Path | None = None
    config: str = "mini"
    overrides: Sequence[str] = ()
    init: str | None = None
    nj: int | None = None
    ngpu: int | None = None
    nodes: int = 1
    dry_run: bool = False

    @property
    def corpus_name(self) -> str:
        return self.name.partition("/")[0]

    @property
    def jobs(self) -> int:
        return cores() if self.nj is None else self.nj

    def start(self) -> Path:
        """Run the stages, and return the experiment folder."""
        if self.name.count("/") != 1:
            raise InputError(f"{self.name}: expected CORPUS/RECIPE, such as phrases/s2st")
        if min(self.jobs, self.nodes) < 1 or (self.ngpu or 0) < 0:
            raise InputError("--nj and --nodes must be 1 or more, and --ngpu 0 or more")
        experiment = Experiment(Path(self.exp or Path("exp", self.name, Path(self.config).stem)))
        recipe: Recipe = registry.get("recipes", self.name.partition("/")[2])(self, experiment)
        stages = recipe.stages()
        last = len(stages) if self.stop_stage is None else min(self.stop_stage, len(stages))
        if not max(self.stage, 1) <= last:
            raise InputError(
                f"no stage lies in that range: {self.name} has stages 1 to {len(stages)}"
            )
        self._protect_inputs(stages)
        if self.dry_run:
            experiment.describe(stages, self.stage, last)
        else:
            experiment.run(stages, self.stage, last)
            if last == len(stages):
                print(recipe.closing_words())
        return experiment.folder

    def _protect_inputs(self, stages: Sequence[Stage]) -> None:
        for given in (Path(each) for each in (self.corpus, self.init) if each):
            for output in (output for stage in stages for output in stage.outputs):
                if given.resolve().is_relative_to(output.resolve()):
                    raise InputError(f"{given}: this run would replace it; choose another --exp")
