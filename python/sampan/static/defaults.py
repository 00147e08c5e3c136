"""The programs and the scope that calls use when they are given none. Threads share them, as in Paddle."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from numpy.typing import DTypeLike

from sampan import core
from sampan.static.program import Program
from sampan.static.variable import Variable, VarType


@dataclasses.dataclass
class _Defaults:
    main: Program
    startup: Program
    scope: core.Scope


_defaults = _Defaults(Program(), Program(), core.Scope())


def default_main_program() -> Program:
    return _defaults.main


def default_startup_program() -> Program:
    return _defaults.startup


def global_scope() -> core.Scope:
    return _defaults.scope


@contextlib.contextmanager
def _replaced(name: str, value: object, kind: type) -> Iterator[None]:
    if not isinstance(value, kind):
        raise TypeError(f"expected a {kind.__name__}, but got a {type(value).__name__}")
    before = getattr(_defaults, name)
    setattr(_defaults, name, value)
    try:
        yield
    finally:
        setattr(_defaults, name, before)


@contextlib.contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    startup = startup_program or default_startup_program()
    with _replaced("main", main_program, Program), _replaced("startup", startup, Program):
        yield


@contextlib.contextmanager
def scope_guard(scope: core.Scope) -> Iterator[None]:
    with _replaced("scope", scope, core.Scope):
        yield


def data(
    name: str, shape: Sequence[int | None], dtype: DTypeLike | VarType | None = None, lod_level: int = 0
) -> Variable:
    """Declares an input of the default main program. A size of None or -1 takes any value."""
    block = default_main_program().global_block()
    dtype = "float32" if dtype is None else dtype
    return block.create_var(name, shape, dtype, lod_level=lod_level, stop_gradient=True, need_check_feed=True)
