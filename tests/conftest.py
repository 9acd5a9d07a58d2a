import sys

import pytest
import torch
from hypothesis import settings

from tests.forking import ForkedTrainer
from tests.helpers import LEARNING, write_colour_pairs
from tests.survivors import Survivors
from tests.videos import write_colour_clips
from transmodal.local.plant import simulate
from transmodal.recipes import training
from transmodal.running import Run
from transmodal.water.fitting import fit

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


# About half the work. espeak's sound depends on what it said before, so the halves are fixed.
# This one has all users of `survivors` and `soft_sensor`, and the other those of `trained`.
FIRST_HALF = {
    *("demo", "docs", "every_recipe", "stress", "firmware", "water", "water_service"),
    *("cluster", "clusters", "lipread", "outside_plugin"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_first = item.path.stem.removeprefix("test_") in FIRST_HALF
        item.add_marker(pytest.mark.xdist_group("first" if is_first else "second"))


@pytest.fixture(autouse=True, scope="session")
def forked_trainers():
    """Recipes that run as commands of their own still start the real `fairseq-train`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "open_trainer", ForkedTrainer)
        yield


@pytest.fixture(scope="session")
def survivors(tmp_path_factory, colour_clips):
    return Survivors(tmp_path_factory.mktemp("survivors"), colour_clips)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def no_lazy_modules():
    """Hypothesis looks at every module, which makes SpeechBrain's import what is not installed."""
    for name, module in list(sys.modules.items()):
        if type(module).__module__ == "speechbrain.utils.importutils":
            del sys.modules[name]


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    """A pairs.tsv of three-word Korean and English phrases, in opposite orders."""
    return write_colour_pairs(tmp_path_factory.mktemp("colours"), "ko", "en")


@pytest.fixture(scope="session")
def trained(tmp_path_factory, colours):
    """An experiment that has really learned `colours`."""
    exp = tmp_path_factory.mktemp("trained") / "exp"
    return Run("pairs/s2st", corpus=colours, exp=exp, config="tiny", overrides=LEARNING).start()


@pytest.fixture(scope="session")
def model(trained):
    return trained / "model"


@pytest.fixture(scope="session")
def korean(trained):
    """Recordings of unseen Korean phrases."""
    return sorted((trained / "decode" / "ko_en" / "source").glob("*.wav"))


@pytest.fixture(scope="session")
def colour_clips(tmp_path_factory):
    """A clips.tsv of drawn mouths, with words.ctm beside it."""
    return write_colour_clips(tmp_path_factory.mktemp("colour_clips"))


@pytest.fixture(scope="session")
def plant():
    """Sixty simulated days, labelled hourly."""
    return simulate(60, seed=3)


@pytest.fixture(scope="session")
def soft_sensor(tmp_path_factory, plant):
    """A bundle for TOC and TN, fitted to the first 42 days."""
    folder = tmp_path_factory.mktemp("soft_sensor") / "model"
    inputs = ["pH", "conductivity", "temperature", "DO"]
    fit(plant[: 42 * 288], ["TOC", "TN"], folder, inputs=inputs, trials=2)
    return folder
