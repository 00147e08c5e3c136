"""Write passes over programs, and run them on model files.

>>> @rewrite("swish_fuse_pass", op("elementwise_mul", X=var("x"), Y=op("sigmoid", X=var("x"))).commutes())
... def fuse_swish(match):
...     return match.emit("swish", X=match["x"], beta=1.0)
>>> optimize("model", "smaller.pdmodel", passes=["swish_fuse_pass"])
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from sampan import _native
from sampan._native import Declined, Match, Node, PassContext, PassReport, Pattern, default_passes, prune
from sampan._native import op_pattern as op
from sampan._native import pass_names as names
from sampan._native import var_pattern as var
from sampan._native import weight_pattern as weight

__all__ = [
    "Declined",
    "Match",
    "Optimized",
    "PassContext",
    "PassReport",
    "Pattern",
    "default_passes",
    "names",
    "op",
    "optimize",
    "prune",
    "register",
    "rewrite",
    "var",
    "weight",
]

_Pass = TypeVar("_Pass", bound=Callable[[PassContext], None])
_Rule = TypeVar("_Rule", bound=Callable[[Match], Node | dict[Node, Node] | Declined | None])


def rewrite(
    name: str,
    *patterns: Pattern,
    attrs: Mapping[str, object] | None = None,
    needs_weights: bool = False,
    replace: bool = False,
) -> Callable[[_Rule], _Rule]:
    """Registers a rule as the pass `name`, which applies it wherever a pattern matches.

    The rule returns the variable that stands in for the result of the match, a dict from several of the
    root's outputs to such variables, or `Declined(reason)` or None to leave the match alone. The other
    arguments are those of `register`.
    """

    def decorate(rule: _Rule) -> _Rule:
        definition = _native.define_rewrite(name, patterns, rule, getattr(rule, "__name__", name))
        definition.register(_summary(rule), attrs or {}, {}, needs_weights, replace)
        return rule

    return decorate


def register(
    name: str,
    *,
    attrs: Mapping[str, object] | None = None,
    graph_attrs: Mapping[str, type] | None = None,
    needs_weights: bool = False,
    replace: bool = False,
) -> Callable[[_Pass], _Pass]:
    """Registers a function that edits `context.graph` as the pass `name`.

    Args:
        name: What `core.get_pass`, `core.apply_pass` and `sampan optimize` know it by.
        attrs: The pass's attributes. Each has its default, or its type if it is required.
        graph_attrs: The attributes that the graph must have, with their types.
        needs_weights: Whether to refuse to run without a scope.
        replace: Whether it may take the name of an existing pass.
    """

    def decorate(function: _Pass) -> _Pass:
        definition = _native.PassDefinition(name, function)
        definition.register(_summary(function), attrs or {}, graph_attrs or {}, needs_weights, replace)
        return function

    return decorate


class Optimized(NamedTuple):
    program: Path
    reports: list[PassReport]


def optimize(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    weights: str | os.PathLike[str] | None = None,
    passes: Sequence[str] | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> Optimized:
    """Runs passes on a model of any generation, and saves the result.

    Args:
        model: A folder, a program file or a prefix.
        out: NAME.pdmodel, NAME.json, or a folder for Fluid 1.x.
        weights: Where they are not beside the program.
        passes: By default, `default_passes()`.
        inputs: The variables to feed. By default, those of the model's inputs that the outputs need.
        outputs: The variables to fetch. By default, the model's own.
        shapes: Of inputs, with -1 for a size that stays open. The name may be "" where there is one input.
    """
    chosen = default_passes() if passes is None else passes
    fixed = list((shapes or {}).items())
    return Optimized(*_native.optimize_model(model, weights, out, chosen, inputs, outputs, fixed))


def _summary(function: object) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0].removesuffix(".")
