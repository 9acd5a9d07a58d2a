"""The one stage runner: skips what is current, redoes what is stale, resumes what was killed."""

import fcntl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transmodal.errors import InputError
from transmodal.files import digest, digest_values, read_versioned, remove, write_json
from transmodal.shards import SHARD_FILES

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Stage:
    """One step of a recipe.

    `run` must write each file atomically. After a kill it is called again with its `outputs` as
    it left them, and may keep them. When `settings` or `inputs` have changed, they are gone.
    """

    name: str
    summary: str
    run: Callable[[], None]
    outputs: Sequence[Path]
    settings: Any = None
    inputs: Sequence[Path] = ()
    command: str = ""  # Shown by a dry run.

    def key(self) -> str:
        return digest_values(self.settings, digest(*self.inputs))


class Experiment:
    """An `--exp` folder, and the record of which stages have filled it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._record_file = folder / "stages.json"
        self._records: dict[str, dict[str, Any]] = {}
        self._clock = time.monotonic()

    def minutes(self) -> float:
        """Time spent on the stages whose results are in the folder, the running one included."""
        seconds: float = sum(record["seconds"] for record in self._records.values())
        return (seconds + time.monotonic() - self._clock) / 60

    def run(self, stages: Sequence[Stage], first: int = 1, last: int | None = None) -> None:
        with self._locked():
            self._read_records()
            self._refuse_foreign_files(stages)
            for number, stage in enumerate(stages[:last], 1):
                title, key = f"stage {number} ({stage.name})", stage.key()
                if self._is_current(stage, key):
                    print(f"== {title}: up to date", flush=True)
                elif number < first:
                    raise InputError(
                        f"{self.folder}: {title} has not been run with these settings; "
                        f"start from --stage {number}"
                    )
                else:
                    print(f"== {title}: {stage.summary}", flush=True)
                    self._run_stage(stage, key)

    def describe(self, stages: Sequence[Stage], first: int = 1, last: int | None = None) -> None:
        """Print what `run` would do, changing nothing."""
        self._read_records()
        settled = True
        for number, stage in enumerate(stages[:last], 1):
            settled = settled and self._is_current(stage, stage.key())
            if number >= first:
                state = "up to date" if settled else "to run"
                print(f"== stage {number} ({stage.name}, {state}): {stage.summary}")
                if stage.command:
                    print(stage.command)

    def _is_current(self, stage: Stage, key: str) -> bool:
        record = self._records.get(stage.name, {})
        present = all(path.exists() for path in stage.outputs)
        return record.get("key") == key and record["done"] and present and not self._lost(record)

    def _lost(self, record: dict[str, Any]) -> list[Path]:
        """Shards that have been deleted or cut short since their stage ended."""
        sizes = {self.folder / name: size for name, size in record.get("shards", {}).items()}
        return [
            path for path, size in sizes.items() if not path.exists() or path.stat().st_size != size
        ]

    def key_of(self, stage: str) -> str | None:
        """That of the settings with which the stage is being run, or last was."""
        self._read_records()
        return self._records.get(stage, {}).get("key")

    def _run_stage(self, stage: Stage, key: str) -> None:
        record = self._records.get(stage.name, {})
        if record.get("key") == key and (lost := self._lost(record)):
            self._write_record(stage, **record | {"done": False})
            for path in lost:
                remove(path)
        elif record.get("key") != key or record["done"]:
            # Claim the outputs before clearing them, so that a kill in between resumes nothing.
            self._write_record(stage, key=None, done=False, seconds=0.0)
            for path in stage.outputs:
                remove(path)
            self._write_record(stage, key=key, done=False, seconds=0.0)
        self._clock = time.monotonic()
        stage.run()
        seconds = round(time.monotonic() - self._clock, 1)
        shards = {
            str(path.relative_to(self.folder)): path.stat().st_size
            for output in stage.outputs
            for path in sorted(output.rglob(SHARD_FILES))
        }
        total = seconds + self._records[stage.name]["seconds"]
        self._write_record(stage, key=key, done=True, seconds=total, shards=shards)
        print(f"   done in {seconds:.0f} s", flush=True)

    def _refuse_foreign_files(self, stages: Sequence[Stage]) -> None:
        for stage in stages:
            for path in stage.outputs:
                if path.exists() and stage.name not in self._records:
                    raise InputError(f"{path}: was not made by this recipe; choose another --exp")

    def _read_records(self) -> None:
        if self._record_file.exists():
            stored = read_versioned(self._record_file, FORMAT_VERSION)
            self._records = stored["stages"]

    def _write_record(self, stage: Stage, **record: Any) -> None:
        self._records[stage.name] = record
        write_json(self._record_file, {"format_version": FORMAT_VERSION, "stages": self._records})

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / ".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self.folder}: another run is using this folder") from None
            yield
