"""Layers without initial values, for weights that are about to be loaded."""

from collections.abc import Callable
from typing import Any

from torch.overrides import TorchFunctionMode


class Blank(TorchFunctionMode):
    """The meta device would do too, but its first use imports SymPy."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return kwargs["tensor"]
        return func(*args, **kwargs or {})
