"""Runs PIR programs on Paddle 3's executor: `run_pir_rows.py PROGRAM.json...`, in Paddle's environment.

The feeds of each run lie beside the program in feeds-N.npz. The results go to results-N.npz.
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import static

if __name__ == "__main__":
    paddle.enable_static()
    executor = static.Executor(paddle.CPUPlace())
    for path in map(Path, sys.argv[1:]):
        print(f"Running {path}", file=sys.stderr, flush=True)
        with static.scope_guard(static.Scope()):
            program, _, fetches = static.load_inference_model(str(path.with_suffix("")), executor)
            for feeds in path.parent.glob("feeds-*.npz"):
                results = executor.run(program, dict(np.load(feeds)), fetches, return_numpy=False)
                np.savez(feeds.with_name(feeds.name.replace("feeds", "results")), *map(np.array, results))
