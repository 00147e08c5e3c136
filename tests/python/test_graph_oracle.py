"""Node ids, names, edges, hazards, orders and dependencies are Paddle 2.6's, recorded or live."""

import json

import pytest

from graph_scenarios import observe
from record_graphs import RECORDING, digest, observe_on_paddle, scenarios
from sampan import core

GROUPS = ["program", "edits", pytest.param("corpus", marks=pytest.mark.corpus)]


@pytest.mark.parametrize("group", GROUPS)
def test_against_the_recording(group):
    digests = {name: digest(observe(core, *scenario)) for name, scenario in scenarios(group).items()}
    assert digests == json.loads(RECORDING.read_text())[group]


@pytest.mark.paddle
@pytest.mark.usefixtures("paddle_python")
@pytest.mark.parametrize("group", GROUPS)
def test_against_paddle(group):
    chosen = scenarios(group, seeds=range(300))
    for name, expected in observe_on_paddle(chosen).items():
        for aspect, ours in observe(core, *chosen[name]).items():
            assert ours == expected[aspect], f"{group} {name}: {aspect}"
