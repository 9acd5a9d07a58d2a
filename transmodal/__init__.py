"""Turn one modality into another. Start from `load`."""

import os
from typing import Any

from transmodal.errors import InputError

__all__ = ["InputError", "load"]


def load(model: "str | os.PathLike[str]", **options: Any) -> Any:
    """Open a bundle, from its folder or by its hub name, as the system that it holds."""
    from transmodal import registry
    from transmodal.bundle import Bundle

    bundle = Bundle.open(os.fspath(model))
    return registry.get("systems", str(bundle.config.get("system")))(bundle, **options)
