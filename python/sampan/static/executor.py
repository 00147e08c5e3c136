"""Runs programs, on the weights in a scope."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sampan import core
from sampan.static.defaults import default_main_program, global_scope
from sampan.static.graph import IrGraph
from sampan.static.program import Program
from sampan.static.variable import Variables, names_of, numpy_name


def cpu_places(device_count: int = 1) -> list[core.CPUPlace]:
    return [core.CPUPlace() for _ in range(device_count)]


class CompiledProgram:
    """A program or a graph, for `Executor.run`. All runs are compiled, so `build_strategy` is unused."""

    def __init__(self, program_or_graph: Program | core.Graph, build_strategy: object = None) -> None:
        if not isinstance(program_or_graph, Program | core.Graph):
            raise TypeError(
                f"expected a Program or a core.Graph, but got a {type(program_or_graph).__name__}"
            )
        self._source = program_or_graph

    @property
    def _program(self) -> Program:
        return self._source if isinstance(self._source, Program) else IrGraph(self._source).to_program()


def as_program(program: Program | CompiledProgram) -> Program:
    if not isinstance(program, Program | CompiledProgram):
        raise TypeError(f"expected a Program or a CompiledProgram, but got a {type(program).__name__}")
    return program if isinstance(program, Program) else program._program


def _as_feed(program: Program, name: str, value: object) -> object:
    """Python's numbers and lists have no dtype of their own, so they take the variable's."""
    if isinstance(value, np.generic) or not isinstance(value, int | float | list | tuple):
        return value
    return np.array(value, numpy_name(program.global_block().var(name).dtype))


class Executor:
    def __init__(self, place: core.Place | str | None = None) -> None:
        if isinstance(place, str) and place != "cpu":
            raise RuntimeError(f"the place {place!r} is not available: Sampan runs on 'cpu'")
        self.place = core.CPUPlace() if place is None or isinstance(place, str) else place
        self._executor = core.Executor(self.place)

    def run(
        self,
        program: Program | CompiledProgram | None = None,
        feed: Mapping[str, object] | None = None,
        fetch_list: Variables | None = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: core.Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Computes `fetch_list`, and stores the persistable variables that the program writes.

        Args:
            program: By default the default main program.
            feed: Values for any variables of block 0, whatever `feed` operators it has.
            fetch_list: Any variables of block 0. Operators that nothing needs are not run.
            feed_var_name: Has no effect.
            fetch_var_name: Has no effect.
            scope: Holds the persistable variables. A run that raises leaves it as it was.
            return_numpy: False gives `LoDTensor`s.
            use_program_cache: Has no effect: plans are always cached, and never stale.
            use_prune: Runs only what `fetch_list` needs, even if that skips updates.
        """
        program = as_program(default_main_program() if program is None else program)
        if feed is not None and not isinstance(feed, Mapping):
            raise TypeError(f"the feed must map names to arrays, but it is a {type(feed).__name__}")
        feeds = {name: _as_feed(program, name, value) for name, value in (feed or {}).items()}
        return self._executor.run(
            program.desc, scope or global_scope(), feeds, names_of(fetch_list), return_numpy, use_prune
        )

    def close(self) -> None:
        """Frees the compiled plans."""
        self._executor.close()
