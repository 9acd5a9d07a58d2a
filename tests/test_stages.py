import json

import pytest

from transmodal.errors import InputError
from transmodal.files import write_text
from transmodal.stages import Experiment, Stage


class Pipeline:
    def __init__(self, folder):
        self.folder, self.ran = folder, []
        self.word, self.fails = "a", False

    def first(self):
        self.ran.append("first")
        write_text(self.folder / "first" / "word", self.word.lower())

    def second(self):
        self.ran.append("resumed" if (self.folder / "second").exists() else "second")
        write_text(self.folder / "second" / "part", "")
        if self.fails:
            raise KeyboardInterrupt

    def stages(self):
        return [
            Stage("first", "", self.first, [self.folder / "first"], self.word),
            Stage(
                "second", "", self.second, [self.folder / "second"], None, [self.folder / "first"]
            ),
        ]

    def run(self, *limits):
        self.ran = []
        Experiment(self.folder).run(self.stages(), *limits)
        return self.ran


@pytest.fixture
def pipeline(tmp_path):
    return Pipeline(tmp_path / "exp")


def test_only_what_is_stale_is_redone(pipeline):
    assert pipeline.run() == ["first", "second"]
    assert pipeline.run() == []
    pipeline.word = "A"
    assert pipeline.run() == ["first"]
    pipeline.word = "b"
    assert pipeline.run() == ["first", "second"]
    pipeline.folder = pipeline.folder.rename(pipeline.folder.with_name("moved"))
    assert pipeline.run() == []


@pytest.mark.parametrize(("word", "expected"), [("a", ["resumed"]), ("b", ["first", "second"])])
def test_interrupted_work_is_kept_only_if_it_still_applies(pipeline, word, expected):
    pipeline.fails = True
    with pytest.raises(KeyboardInterrupt):
        pipeline.run()
    pipeline.fails, pipeline.word = False, word
    assert pipeline.run() == expected


def test_stage_range(pipeline):
    with pytest.raises(InputError, match="start from --stage 1"):
        pipeline.run(2)
    assert pipeline.run(1, 1) == ["first"]
    assert pipeline.run(2) == ["second"]


def test_two_runs_cannot_share_a_folder(pipeline):
    rival = Stage("rival", "", pipeline.run, [])
    with pytest.raises(InputError, match="another run"):
        Experiment(pipeline.folder).run([rival])


def test_the_users_own_files_are_never_cleared(pipeline):
    write_text(precious := pipeline.folder / "second" / "notes", "mine")
    with pytest.raises(InputError, match="not made by this recipe"):
        pipeline.run()
    assert precious.read_text() == "mine"


def test_a_newer_format_is_refused(pipeline):
    write_text(pipeline.folder / "stages.json", json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="needs a newer transmodal"):
        pipeline.run()
