import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import SCRIPTS
from tests.source_tree import ROOT, assemble


def lint_imports(tree):
    return subprocess.run(
        [SCRIPTS / "lint-imports", "--no-cache"], cwd=tree, capture_output=True, text=True
    )


def test_imports_run_one_way(tmp_path):
    assemble(tmp_path / "tree")
    done = lint_imports(tmp_path / "tree")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("file", "module"),
    [
        ("media.py", "transmodal.speech.system"),
        ("speech/system.py", "fairseq"),
        ("local/pairs.py", "transmodal.recipes.training"),
        ("plugins/datasets.py", "transmodal.local.pairs"),
    ],
)
def test_a_forbidden_import_fails(tmp_path, file, module):
    assemble(tree := tmp_path / "tree")
    with (tree / "transmodal" / file).open("a") as source:
        source.write(f"import {module}\n")
    done = lint_imports(tree)
    assert done.returncode == 1 and f"-> {module}" in " ".join(done.stdout.split())


def test_the_wheel_holds_every_file_under_one_name(tmp_path):
    assemble(tree := tmp_path / "tree")
    source = shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=shutil.ignore_patterns(".*", "build", "exp", "out", "*.egg-info"),
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, source],
        check=True,
    )
    packed = {
        name
        for name in zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
        if not re.search(r"\.(dist-info|data)/", name)
    }
    files = [path for path in (tree / "transmodal").rglob("*.*") if path.suffix != ".sh"]
    assert packed == {str(path.relative_to(tree)) for path in files}
