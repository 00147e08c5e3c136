"""Makes `import paddle` give Sampan, for programs that use Paddle to run or edit models."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from sampan.compat.surface import DEFERRED, MIRRORS, MODULES, not_provided

__all__ = ["install"]


def install() -> None:
    """From now on `paddle` names Sampan, here and in `multiprocessing` children, even if Paddle is installed.

    Nothing is imported until the program asks for it. Calling it again does nothing.
    """
    if _Importer in map(type, sys.meta_path):
        return
    if "paddle" in sys.modules:
        raise RuntimeError("sampan.compat.install() must come before the first `import paddle`")
    sys.meta_path.insert(0, _Importer())
    # A spawned child inherits sys.path, but no finder. Scripts expect their own folder to stay first.
    sys.path.insert(1, str(Path(__file__).with_name("spawned")))


class _PaddleModule(ModuleType):
    def __getattr__(self, attribute: str) -> object:
        name = f"{self.__name__}.{attribute}"
        if name in DEFERRED:
            return getattr(importlib.import_module(DEFERRED[name]), attribute)
        if name not in MODULES | MIRRORS:
            raise AttributeError(not_provided(name))
        return importlib.import_module(name)


class _Importer(Loader):
    """The finder and loader of `paddle` and everything under it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "paddle":
            return None
        if name not in MODULES | MIRRORS:
            # Given a `name`, `from paddle import x` would replace this message with a vaguer one.
            raise ModuleNotFoundError(not_provided(name))
        return ModuleSpec(name, self, origin="sampan.compat", is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _PaddleModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in MIRRORS:
            source = importlib.import_module(MIRRORS[module.__name__])
            public = getattr(source, "__all__", [name for name in vars(source) if not name.startswith("_")])
            vars(module).update({name: getattr(source, name) for name in public})
        vars(module).update(MODULES.get(module.__name__, {}))
