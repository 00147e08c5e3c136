"""Run passes on a model, cut it down or fix its input shapes, and save it."""

import argparse
import runpy
from collections import Counter
from pathlib import Path

import sampan
from sampan import _native
from sampan.cli.options import named_shape
from sampan.cli.text import print_table, with_prefix

# Stands in --passes for the default ones.
_DEFAULT = "default"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, nargs="?", help="a folder, a program file or a prefix")
    add("out", metavar="OUT", nargs="?", help="NAME.pdmodel, NAME.json, or a folder for Fluid 1.x")
    add("--weights", metavar="PATH", type=Path, help="where they are not beside the program")
    add(
        "--passes", metavar="A,B", type=_names, default=[_DEFAULT], help="'default' stands for the usual ones"
    )
    add("--inputs", metavar="A,B", dest="feeds", type=_names, default=[], help="the variables to feed")
    add("--outputs", metavar="A,B", type=_names, default=[], help="the variables to fetch")
    add(
        "--shape",
        metavar="[NAME=]1,3,48,320",
        type=named_shape,
        action="append",
        default=[],
        help="fixes the size of an input; may be repeated",
    )
    add("--plugin", metavar="FILE.py", action="append", default=[], help="run first, to register passes")
    add("--explain", action="store_true", help="say why each match that stays was left alone")
    add("--list", action="store_true", help="list the passes, and do nothing else")
    parser.set_defaults(usage_error=parser.error)


def execute(options: argparse.Namespace) -> None:
    for plugin in options.plugin:
        runpy.run_path(plugin)
    usual = sampan.passes.default_passes()
    if options.list:
        _print_passes(usual)
        return
    if options.out is None:
        options.usage_error("MODEL and OUT are required, except with --list")

    before = _native.summarize(options.model)
    saved, reports = sampan.passes.optimize(
        options.model,
        options.out,
        weights=options.weights,
        passes=[name for given in options.passes for name in (usual if given == _DEFAULT else [given])],
        inputs=options.feeds,
        outputs=options.outputs,
        shapes=dict(options.shape),
    )
    _print_reports(reports, options.explain)
    _print_difference(before, _native.summarize(saved))
    print(f"\nwrote {saved}")


def _names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def _print_passes(usual: list[str]) -> None:
    others = [name for name in sampan.passes.names() if name not in usual]
    rows = [
        (name, _DEFAULT if name in usual else "", sampan.core.get_pass(name).description)
        for name in usual + others
    ]
    print_table(rows, align="<<<")


def _print_reports(reports: "list[_native.PassReport]", explain: bool) -> None:
    rows = [
        (report.name, sum(report.changes.values()), len(report.refusals))
        for report in reports
        if report.changes or report.refusals
    ]
    if rows:
        print_table([("pass", "changes", "left alone"), *rows], align="<>>")
        print()
    refusals = [
        f"{report.name}: {each.where}: {each.reason}" for report in reports for each in report.refusals
    ]
    if explain and refusals:
        print(*refusals, sep="\n", end="\n\n")


def _print_difference(before: _native.Summary, after: _native.Summary) -> None:
    old, new = Counter(before.operators), Counter(after.operators)
    print_table(
        [
            ("operator", "before", "after"),
            *((name, old[name], new[name]) for name in sorted(old | new) if old[name] != new[name]),
            ("all operators", old.total(), new.total()),
            ("weights", with_prefix(before.parameter_bytes, "B"), with_prefix(after.parameter_bytes, "B")),
        ],
        align="<>>",
    )
