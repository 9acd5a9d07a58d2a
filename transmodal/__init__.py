"""Turn one modality into another. Start from `load`."""

import os
from pathlib import Path
from typing import Any

from transmodal.errors import InputError

__all__ = ["InputError", "load"]


def load(model: str | os.PathLike[str], **options: Any) -> Any:
    """Open a bundle, from its folder or by its hub name, as the system that it holds.

    `cascade`, or `cascade:<Whisper model>`, is the baseline that needs no bundle.
    """
    from transmodal import registry
    from transmodal.bundle import CONFIG_FILE, Bundle

    name, _, variant = os.fspath(model).partition(":")
    if name in registry.names("baselines") and not Path(model, CONFIG_FILE).exists():
        return registry.get("baselines", name)(variant, **options)
    bundle = Bundle.open(os.fspath(model))
    return registry.get("systems", str(bundle.config.get("system")))(bundle, **options)
