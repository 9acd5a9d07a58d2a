"""Lets fairseq load on Python 3.14, where `Optional[str]` prints as `str | None`.

fairseq knows optional fields by how they print, and fails before it reads `--user-dir`. So the
.pth file beside this one runs it at start-up. It does nothing until fairseq is imported.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, NoneType, UnionType


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        original = module.interpret_dc_type

        def interpret(kind: object) -> object:
            if isinstance(kind, UnionType) and kind.__args__[-1] is NoneType:
                return kind.__args__[0]
            return original(kind)

        vars(module)["interpret_dc_type"] = interpret


class _Finder:
    def find_spec(self, name: str, path: list[str] | None, _: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "fairseq.dataclass.utils" else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
