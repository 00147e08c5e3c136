"""Runs passes on the programs of `programs.py`, and checks that they compute what they did."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import sampan
from sampan import core, passes


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def ops_of(desc, block=0):
    """Without `feed` and `fetch`."""
    ops = [desc.block(block).op(index) for index in range(desc.block(block).op_size())]
    return [op for op in ops if op.type() not in ("feed", "fetch")]


def types_of(desc, block=0):
    return [op.type() for op in ops_of(desc, block)]


@dataclass
class Result:
    path: Path
    reports: list

    @property
    def desc(self):
        return core.ProgramDesc(self.path.read_bytes())

    @property
    def types(self):
        return types_of(self.desc)

    @property
    def reasons(self):
        return [refusal.reason for report in self.reports for refusal in report.refusals]

    def run(self, **feeds):
        return sampan.load(self.path, optimize=False).run(feeds)


def optimized(folder, program, *names, **options):
    """With the default passes, unless some are named."""
    source = program.save(folder / "source")
    return Result(*passes.optimize(source, folder / "result.pdmodel", passes=names or None, **options))


def checked(folder, program, *names, feeds=None, **options):
    """As `optimized`, for a program whose outputs must keep their names and values."""
    result = optimized(folder, program, *names, **options)
    feeds = feeds or {var.name: noise(*(abs(size) for size in var.shape)) for var in program.feeds}
    before = sampan.load(folder / "source", optimize=False).run(feeds)
    assert result.desc.get_fetch_target_names() == [var.name for var in program.fetches]
    for actual, expected in zip(result.run(**feeds), before, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, strict=True)
    return result
