"""Random edits give Paddle's results, and no calls, however wrong, crash."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import edit_sequences
import hostile_edits
import sampan
from sampan import core


def test_edits_give_the_results_recorded_from_paddle():
    recorded = edit_sequences.RECORDING.read_text().split()
    differing = [
        seed
        for seed, digest in zip(edit_sequences.RECORDED_SEEDS, recorded, strict=True)
        if edit_sequences.digest(edit_sequences.play(core, seed)[0]) != digest
    ]
    assert not differing, "`make test-paddle` shows the first call that differs"


@pytest.mark.paddle
def test_edits_give_paddles_results_and_paddle_reads_the_program(paddle_python, tmp_path):
    played = {seed: edit_sequences.play(core, seed) for seed in range(500)}
    exchange = tmp_path / "exchange.json"
    exchange.write_text(json.dumps([(seed, saved.hex()) for seed, (_, saved) in played.items()]))
    subprocess.run([paddle_python[2], edit_sequences.__file__, "replay", exchange], check=True, timeout=600)

    for seed, (paddles, ours_read_by_paddle) in enumerate(json.loads(exchange.read_text())):
        ours = played[seed][0]
        for number, (line, expected) in enumerate(zip(ours, paddles, strict=True)):
            assert line == expected, f"seed {seed}, after {ours[max(0, number - 3) : number]}"
        assert ours_read_by_paddle == ours[ours.index("decoded") + 1 :], f"seed {seed}"


def test_no_sequence_of_calls_crashes():
    environment = {**os.environ, "PYTHONPATH": str(Path(sampan.__file__).parent.parent)}
    command = [sys.executable, hostile_edits.__file__, "0", "150"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-6000:]

    # A member that always raised was never really tried.
    returned = json.loads(result.stdout)
    everything = {
        f"{kind.__name__}.{name}" for kind in hostile_edits.CLASSES for name in hostile_edits.members(kind)
    }
    assert everything - returned.keys() == set()
