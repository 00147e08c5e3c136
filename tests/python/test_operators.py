"""Every row of the tables in operators/ against Paddle's results, recorded or live."""

import numpy as np
import pytest

import sampan
from operators import FAMILIES, FORWARD_FAMILIES, table
from operators.checks import assert_same_results, both_engines, refusals_of, refused_as, rows_of
from operators.recordings import lods_of, table_digest, unpacked
from operators.rows import PIR
from record_operators import record
from sampan import core, passes

every_row = pytest.mark.parametrize(("family", "row", "file_format"), rows_of(FORWARD_FAMILIES))


def check_row(recording, row, file_format, optimize, edit=lambda path: path):
    for variant in row.variants():
        model = sampan.load(edit(recording.program(row, file_format, variant)), optimize=optimize)
        recorded = recording.results(row, file_format, variant), recording.lods(row, file_format, variant)
        for run, expected, lods in zip(variant.runs, *recorded, strict=True):
            context = f"{row.name} as {file_format}, {variant.name}, run {run}"
            results = model.run(row.tensors(variant, run, core), return_numpy=False)
            assert_same_results(list(map(np.array, results)), expected, context)
            assert file_format == PIR or lods_of(results) == lods, context


@pytest.mark.parametrize("family", FAMILIES)
def test_recording_is_of_the_present_table(family):
    recorded = unpacked(family).digest.read_text()
    assert recorded == table_digest(family), f"run tests/python/record_operators.py {family}"


@pytest.mark.parametrize("family", FAMILIES)
def test_rows_have_distinct_names(family):
    names = [row.name for row in table(family).ROWS]
    assert not {name for name in names if names.count(name) > 1}


@every_row
def test_row_on_reference_kernels(family, row, file_format):
    check_row(unpacked(family), row, file_format, optimize=False)


@pytest.mark.parametrize("widest", ["avx512", "avx2", "sse4", "baseline"])
@every_row
def test_row_optimized(family, row, file_format, widest, monkeypatch):
    monkeypatch.setenv("SAMPAN_MAX_ISA", widest)
    check_row(unpacked(family), row, file_format, optimize=True)


@every_row
def test_row_after_the_default_passes(family, row, file_format, tmp_path):
    def edit(path):
        return passes.optimize(path, tmp_path / path.name).program

    check_row(unpacked(family), row, file_format, optimize=False, edit=edit)


@both_engines
@pytest.mark.parametrize(("refusal", "variant"), refusals_of(FORWARD_FAMILIES))
def test_refusal(refusal, variant, optimize):
    program = refusal.row.program(variant)
    with refused_as(refusal):
        model = sampan.load_bytes(program.program_bytes(), program.weight_bytes(), optimize=optimize)
        model.run(refusal.row.tensors(variant, 0, core))


@pytest.mark.paddle
@pytest.mark.parametrize("family", FORWARD_FAMILIES)
def test_family_live(family, paddle_python, tmp_path):
    recording = record(family, tmp_path, paddle_python.values())
    for row in table(family).ROWS:
        for file_format in row.formats:
            for optimize in (False, True):
                check_row(recording, row, file_format, optimize)
