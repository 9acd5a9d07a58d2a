"""An environment for a library whose pins conflict with ours, made on first use."""

import fcntl
import os
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from pathlib import Path

from transmodal.errors import InputError
from transmodal.files import digest_values, remove


def side_python(name: str, library: str, needs: Sequence[str]) -> Path:
    """A Python with `library`, and `needs` in place of its pins. It sees our packages too."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "transmodal")
    ours = sysconfig.get_path("purelib")
    folder = cache / f"{name}-{digest_values(ours, sys.version, library, needs)}"
    python, ready = folder / "bin" / "python", folder / ".ready"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ready.exists():
            print(f"Setting up {folder}; this happens once", file=sys.stderr)
            remove(folder)
            venv.create(folder, symlinks=True, with_pip=True)
            (next(folder.glob("lib/*/site-packages")) / "ours.pth").write_text(f"{ours}\n")
            install = [str(python), "-I", "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
            for words in (needs, ["--no-deps", library]):
                if subprocess.run([*install, *words], stdout=sys.__stderr__).returncode:
                    raise InputError(f"{folder}: pip could not install {' '.join(words)}")
            ready.touch()
    return python
