"""The accuracy gate on real models: each output lies within 1e-4 of Paddle's unoptimised result.

Integers are equal. Where a near-tie may decide an output, decisions.py says what is asked instead.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest

import sampan
from decisions import has_near_tie
from model_cases import (
    CASES,
    CORPUS_CASES,
    DECISIONS,
    LARGE,
    LIVE_CASES,
    RANKS_BOXES,
    STEERED,
    TINY_CASES,
    probed_results,
    program_file,
)
from model_oracle import GATE, distance, load_recording, run_on_sampan
from probes import copy_with_probes
from tools import corpus, models


@dataclass
class Case:
    name: str
    probed: Path
    expected: list  # For each input: Paddle's outputs, its probes and its LoD, whole or as records.

    @property
    def inputs(self):
        return CASES[self.name]

    @cached_property
    def probed_model(self):
        return sampan.load(self.probed)

    @cached_property
    def results(self):
        return [run_on_sampan(self.probed_model, source) for source in self.inputs]

    def probes(self, index):
        return self.results[index][: len(self.probed_model.outputs)]

    def assert_passes_gate(self, results, expected):
        found = {}
        for index, (ours, paddles) in enumerate(zip(results, expected, strict=True)):
            if self.name in RANKS_BOXES and len(ours) == len(self.probed_model.outputs):
                ours, paddles = ([*fetches[:-2], fetches[-1]] for fetches in (ours, paddles))
            found |= faults(self.inputs[index], ours, paddles, DECISIONS.get(self.name), self.probes(index))
        assert not found


def faults(source, ours, paddles, decision=None, probes=None):
    found = {}
    for index, (output, wanted) in enumerate(zip(ours, paddles, strict=True)):
        where = f"{source}, fetch {index}"
        is_decided = decision and index == 0
        if output.dtype.kind == "f" and not is_decided:
            if not (apart := distance(output, wanted)) <= GATE:
                found[where] = f"{apart:.1e}"
        elif (output.dtype, output.shape) != (wanted.dtype, wanted.shape):
            found[where] = f"{output.dtype}{output.shape}, not {wanted.dtype}{wanted.shape}"
        elif not (decision(output, wanted, probes) if is_decided else np.array_equal(output, wanted)):
            found[where] = f"{np.sum(output != wanted)} elements differ"
    return found


def assert_passes_gate(model, inputs, expected):
    for source, paddles in zip(inputs, expected, strict=True):
        assert not faults(source, run_on_sampan(model, source), paddles)


def parameters(names):
    for oracle, oracle_marks in {"recorded": [], "live": [pytest.mark.paddle]}.items():
        for name in names:
            marks = [] if name in TINY_CASES | LIVE_CASES else [pytest.mark.corpus]
            if oracle == "live" or name not in LIVE_CASES:
                yield pytest.param((name, oracle), id=f"{oracle}-{name}", marks=[*marks, *oracle_marks])


@pytest.fixture(scope="module", params=list(parameters(CASES)))
def case(request, tmp_path_factory):
    name, oracle = request.param
    probed = copy_with_probes(program_file(name), tmp_path_factory.mktemp(name))
    expected = probed_results(name) if oracle == "live" else load_recording(name, CASES[name])
    return Case(name, probed, expected)


def test_the_unmodified_model_at_every_shape(case):
    model = sampan.load(program_file(case.name))
    outputs, fetches = len(model.outputs), len(case.probed_model.outputs)
    expected = [results[:outputs] + results[fetches:] for results in case.expected]
    case.assert_passes_gate([run_on_sampan(model, source) for source in case.inputs], expected)


def test_the_logits_and_intermediates_at_every_shape(case):
    case.assert_passes_gate(case.results, case.expected)
    if case.name in STEERED:
        # After a near-tie two right results may part for good, so the gate needs inputs that meet none.
        assert not any(has_near_tie(logits) for _, _, logits, *_ in case.results)


def test_the_reference_kernels(case):
    if case.name in LARGE:
        pytest.skip("too large for the reference kernels")
    results = run_on_sampan(sampan.load(case.probed, optimize=False), case.inputs[0])
    case.assert_passes_gate([results], case.expected[:1])


@pytest.mark.corpus
def test_no_inference_program_is_left_out():
    """The quantised ones round, and have a comparison of their own."""
    assert sorted([*CORPUS_CASES, *models.QUANTIZED]) == sorted(corpus.inference_names())
    assert sorted(models.CORPUS) == sorted(corpus.inference_names())
    assert set(LIVE_CASES) == set(models.TRANSFORMERS)
