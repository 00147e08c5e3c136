"""Train the example model, and write it with a sample input and Paddle's output for that.

usage: .venv-paddle3/bin/python examples/digits/train.py

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, 1998, CC BY 4.0): 1,797 labelled images of 8x8 pixels.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray
from paddle import nn
from sklearn.datasets import load_digits

HERE = Path(__file__).resolve().parent
HELD_OUT = 360
SAMPLE_DIGITS = (2, 0, 7, 5)
EPOCHS = 30
BATCH = 32


def network() -> Any:
    def convolution(inputs: int, outputs: int, size: int, groups: int = 1) -> list[Any]:
        layer = nn.Conv2D(inputs, outputs, size, padding=size // 2, groups=groups, bias_attr=False)
        return [layer, nn.BatchNorm2D(outputs), nn.ReLU()]

    return nn.Sequential(
        *convolution(1, 16, 3),
        *convolution(16, 16, 3, groups=16),
        *convolution(16, 24, 1),
        nn.MaxPool2D(2),
        nn.Flatten(),
        nn.Linear(24 * 4 * 4, 10),
        nn.Softmax(),
    )


def fit(model: Any, images: NDArray[np.float32], labels: NDArray[np.int64], rng: np.random.Generator) -> None:
    logits = model[:-1]
    optimizer = paddle.optimizer.Adam(2e-3, parameters=model.parameters())
    for _ in range(EPOCHS):
        for batch in np.array_split(rng.permutation(len(images)), len(images) // BATCH):
            predicted = logits(paddle.to_tensor(images[batch]))
            nn.functional.cross_entropy(predicted, paddle.to_tensor(labels[batch])).backward()
            optimizer.step()
            optimizer.clear_grad()
    model.eval()


def train() -> None:
    rng = np.random.default_rng(0)
    paddle.seed(0)
    digits = load_digits()
    order = rng.permutation(len(digits.images))
    images = (digits.images[order, None] / 16).astype(np.float32)
    labels = digits.target[order].astype(np.int64)

    model = network()
    fit(model, images[HELD_OUT:], labels[HELD_OUT:], rng)
    probabilities = model(paddle.to_tensor(images[:HELD_OUT])).numpy()
    correct = np.sum(probabilities.argmax(axis=1) == labels[:HELD_OUT])
    print(f"{correct} of {HELD_OUT} held-out images are right")
    samples = [np.argmax(labels[:HELD_OUT] == digit) for digit in SAMPLE_DIGITS]
    np.save(HERE / "sample.npy", images[samples])
    np.save(HERE / "expected.npy", probabilities[samples])

    # Paddle chooses its format at import, so each export takes a process. Both write the same weights.
    with tempfile.TemporaryDirectory() as scratch:
        state = f"{scratch}/digits.pdparams"
        paddle.save(model.state_dict(), state)
        for pir in "01":
            environment = os.environ | {"FLAGS_enable_pir_api": pir}
            subprocess.run([sys.executable, __file__, state], env=environment, check=True)


def export(state: str) -> None:
    model = network()
    model.set_state_dict(paddle.load(state))
    model.eval()
    paddle.jit.save(model, str(HERE / "inference"), [paddle.static.InputSpec([None, 1, 8, 8], name="image")])
    if not paddle.framework.use_pir_api():
        (HERE / "inference.pdiparams.info").unlink()
        remove_call_stacks(HERE / "inference.pdmodel")


def remove_call_stacks(path: Path) -> None:
    """They hold the paths of the machine that exported the program."""
    program = paddle.base.core.ProgramDesc(path.read_bytes())
    block = program.block(0)
    for index in range(block.op_size()):
        block.op(index).remove_attr("op_callstack")
    path.write_bytes(program.serialize_to_string())


if __name__ == "__main__":
    if len(sys.argv) > 1:
        export(sys.argv[1])
    else:
        train()
