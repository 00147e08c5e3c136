"""The accuracy gate on real models: each output lies within 1e-4 of Paddle's unoptimised result."""

from dataclasses import dataclass
from pathlib import Path

import pytest

import sampan
from model_cases import CASES, program_file
from model_oracle import distance, load_recording, run_on_paddle
from probes import PROBES, copy_with_probes

GATE = 1e-4

pytestmark = pytest.mark.corpus


@dataclass
class Case:
    program: Path
    probed: Path
    inputs: list
    expected: list  # For each input: Paddle's outputs and then its probes, whole or as records.


@pytest.fixture(scope="module", params=["recorded", pytest.param("live", marks=pytest.mark.paddle)])
def oracle(request):
    return request.param


@pytest.fixture(scope="module", params=CASES)
def case(request, oracle, tmp_path_factory):
    name = request.param
    program, inputs = program_file(name), CASES[name]
    probed = copy_with_probes(program, tmp_path_factory.mktemp(name))
    expected = run_on_paddle(probed, inputs) if oracle == "live" else load_recording(name, inputs)
    return Case(program, probed, inputs, expected)


def assert_passes_gate(model, inputs, expected):
    distances = {}
    for source, paddles in zip(inputs, expected, strict=True):
        ours = model.run({model.inputs[0].name: source.array()})
        for index, (output, paddles_output) in enumerate(zip(ours, paddles, strict=True)):
            distances[f"{source}, fetch {index}"] = distance(output, paddles_output)
    too_far = {where: f"{value:.1e}" for where, value in distances.items() if not value <= GATE}
    assert not too_far


def test_the_unmodified_model_at_every_shape(case):
    outputs = [results[:-PROBES] for results in case.expected]
    assert_passes_gate(sampan.load(case.program), case.inputs, outputs)


def test_the_logits_and_intermediates_at_every_shape(case):
    assert_passes_gate(sampan.load(case.probed), case.inputs, case.expected)


def test_the_reference_kernels(case):
    assert_passes_gate(sampan.load(case.probed, optimize=False), case.inputs[:1], case.expected[:1])
