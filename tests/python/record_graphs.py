"""Records digests of Paddle's side of graph_scenarios.py, for test_graph_oracle.py. `make record` runs it."""

import hashlib
import json
import subprocess
import tempfile
from pathlib import Path

from tools import corpus
from tools.environments import PADDLE_PYTHON

HERE = Path(__file__).parent
RECORDING = HERE / "fixtures" / "graphs.json"
SEEDS = range(60)


def scenarios(group, seeds=SEEDS):
    """By name, for the group "program", "edits" or "corpus"."""
    if group != "corpus":
        return {str(seed): [group, seed] for seed in seeds}
    files = {name: corpus.bare_program(name) for name in corpus.names()}
    return {name: ["file", str(file)] for name, file in files.items() if file.suffix != ".json"}


def observe_on_paddle(chosen):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out.json")
        command = [PADDLE_PYTHON[2], HERE / "graph_scenarios.py", out, json.dumps(list(chosen.values()))]
        subprocess.run(command, check=True)
        return dict(zip(chosen, json.loads(out.read_text()), strict=True))


def digest(observation):
    return hashlib.sha256(json.dumps(observation).encode()).hexdigest()[:12]


if __name__ == "__main__":
    recording = {
        group: {name: digest(seen) for name, seen in observe_on_paddle(scenarios(group)).items()}
        for group in ("program", "edits", "corpus")
    }
    RECORDING.write_text(json.dumps(recording, indent=1) + "\n")
