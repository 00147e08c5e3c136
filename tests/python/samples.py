"""The models, and the ways to run code elsewhere, that the tests of the Python API share."""

import os
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import sampan
from programs import Program

DIGITS = Path(__file__).resolve().parents[2] / "examples" / "digits"
IMAGES = np.load(DIGITS / "sample.npy")
PROBABILITIES = np.load(DIGITS / "expected.npy")  # Paddle's output for IMAGES

HANG_SECONDS = 120


def assert_probabilities(actual, expected=PROBABILITIES):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-6, strict=True)


def doubler(shape=(-1, -1), dtype="float32"):
    """x -> x + x"""
    program = Program()
    x = program.feed("x", shape, dtype)
    program.fetch(program.op("elementwise_add", X=x, Y=x, out={"Out": program.var("twice", shape, dtype)}))
    return program


def difference_and_sum():
    """(b, a) -> (b - a, b + a), with neither inputs nor outputs in alphabetical order."""
    program = Program()
    b, a = program.feed("b", [-1]), program.feed("a", [-1])
    minus = program.op("elementwise_sub", X=b, Y=a, out={"Out": program.var("minus", [-1])})
    added = program.op("elementwise_add", X=b, Y=a, out={"Out": program.var("added", [-1])})
    program.fetch(minus, added)
    return program


def floats(*values):
    return np.array(values, np.float32)


def run_python(*arguments, path=(), **options):
    """Runs a new interpreter that can import Sampan and whatever is in the folders of `path`."""
    folders = [Path(sampan.__file__).parents[1], *path]
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        **options,
    )


def on_new_thread(action, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action, *arguments).result()


def assert_works_in_busy_forks(check):
    """Calls `check` in several forked children, while another thread of the parent keeps calling it."""
    stop = threading.Event()

    def keep_busy():
        while not stop.is_set():
            check()

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        outcomes = [_succeeds_in_fork(check) for _ in range(10)]
        stop.set()
        busy.result()
    assert all(outcomes)


def _succeeds_in_fork(action):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About forking with threads
        child = os.fork()
    if child == 0:
        status = 1
        try:
            signal.alarm(HANG_SECONDS)
            action()
            status = 0
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0
