"""The registry as a whole: its table is current, all of it is tested, and it has what real models use."""

import re
from functools import cache
from pathlib import Path

import pytest

from operators import FAMILIES
from operators.recordings import unpacked
from sampan import _native, core
from tools import corpus, operator_table


def recorded_programs(suffix):
    return [file for family in FAMILIES for file in unpacked(family).folder.rglob(f"*{suffix}")]


def types_in(file):
    program, _ = core.read_model(file)
    blocks = map(program.block, range(program.num_blocks()))
    return {block.op(index).type() for block in blocks for index in range(block.op_size())}


@cache
def types_with_rows():
    """A PIR program is read under the ProgramDesc names."""
    return set().union(*map(types_in, recorded_programs(".pdmodel") + recorded_programs(".json")))


def named_beside_numpy_references():
    sources = [file.read_text() for file in Path(__file__).parent.glob("test_*.py") if file != Path(__file__)]
    with_reference = [text for text in sources if re.search("NumPy (is the )?reference|_against_numpy", text)]
    return {name for text in with_reference for name in re.findall(r'"(\w+)"', text)}


def test_the_table_is_current():
    assert operator_table.PAGE.read_text("utf-8") == operator_table.page(), (
        "run python -m tools.operator_table"
    )


def test_every_operator_has_a_row_or_a_numpy_reference():
    untested = set(core.get_all_op_names()) - types_with_rows() - named_beside_numpy_references()
    assert not untested, sorted(untested)


@pytest.mark.corpus
def test_every_operator_of_real_models_is_supported():
    """What has no schema, such as a feed or a branch, is the reader's or the compiler's, and has rows."""
    op_types = core.get_all_op_names()
    known = {*op_types, *types_with_rows()}
    known |= {f"pd_op.{name}" for op_type in op_types for name in _native.pir_names_of(op_type)}
    dialects = {"0": "builtin", "1": "pd_op", "2": "cf"}
    for file in recorded_programs(".json"):
        for name in set(re.findall(r'"#":\s*"([\w.]+)"', file.read_text())):
            dialect, _, operation = name.partition(".")
            known.add("builtin.parameter" if name == "p" else f"{dialects.get(dialect)}.{operation}")
    assert not {name for name in corpus.operators() if name.removesuffix("_") not in known}
