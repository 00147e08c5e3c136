"""Exports a BERT or a ViT with seeded weights. It is started in one of the Paddle environments, and writes
that Paddle's format.

usage: python -m tools.export_transformer NAME FOLDER

The corpus has no transformer. These emit the operators that PaddleNLP's BERT and PaddleClas's ViT do: the
first through `nn.TransformerEncoder`, and the second through an attention of its own with one projection.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn
from paddle.static import InputSpec

Layer: Any = nn.Layer
PAD_TOKEN = 0


@dataclass(frozen=True)
class Encoder:
    layers: int
    width: int
    heads: int
    inner: int


BASE = Encoder(layers=12, width=768, heads=12, inner=3072)
TINY = Encoder(layers=2, width=24, heads=3, inner=40)


class Bert(Layer):  # type: ignore[misc]
    def __init__(self, size: Encoder, vocabulary: int, positions: int) -> None:
        super().__init__()
        self.feeds = [InputSpec([None, None], "int64", name) for name in ("input_ids", "token_type_ids")]
        self.words = nn.Embedding(vocabulary, size.width)
        self.positions = nn.Embedding(positions, size.width)
        self.segments = nn.Embedding(2, size.width)
        self.norm = nn.LayerNorm(size.width, epsilon=1e-12)
        self.dropout = nn.Dropout(0.1)
        layer = nn.TransformerEncoderLayer(
            size.width, size.heads, size.inner, dropout=0.1, activation="gelu", act_dropout=0
        )
        self.encoder = nn.TransformerEncoder(layer, size.layers)
        self.pooler = nn.Linear(size.width, size.width)

    def forward(self, input_ids: Any, token_type_ids: Any) -> Any:
        mask = paddle.unsqueeze((input_ids == PAD_TOKEN).astype("float32") * -1e4, axis=[1, 2])
        ones = paddle.ones_like(input_ids, dtype="int64")
        positions = paddle.cumsum(ones, axis=-1) - ones
        embedded = self.words(input_ids) + self.positions(positions) + self.segments(token_type_ids)
        sequence = self.encoder(self.dropout(self.norm(embedded)), mask)
        return sequence, paddle.tanh(self.pooler(sequence[:, 0]))


class VitBlock(Layer):  # type: ignore[misc]
    def __init__(self, size: Encoder) -> None:
        super().__init__()
        self.heads, self.width = size.heads, size.width
        self.attention_norm = nn.LayerNorm(size.width, epsilon=1e-6)
        self.qkv = nn.Linear(size.width, 3 * size.width)
        self.out_proj = nn.Linear(size.width, size.width)
        self.mlp_norm = nn.LayerNorm(size.width, epsilon=1e-6)
        self.linear1 = nn.Linear(size.width, size.inner)
        self.linear2 = nn.Linear(size.inner, size.width)
        self.dropout = nn.Dropout(0.0)

    def attend(self, x: Any) -> Any:
        tokens, depth = x.shape[1], self.width // self.heads
        parts = self.qkv(x).reshape((-1, tokens, 3, self.heads, depth)).transpose((2, 0, 3, 1, 4))
        scores = parts[0].matmul(parts[1].transpose((0, 1, 3, 2))) * depth**-0.5
        mixed = self.dropout(nn.functional.softmax(scores, axis=-1)).matmul(parts[2])
        return self.out_proj(mixed.transpose((0, 2, 1, 3)).reshape((-1, tokens, self.width)))

    def forward(self, x: Any) -> Any:
        x = x + self.dropout(self.attend(self.attention_norm(x)))
        inner = self.dropout(nn.functional.gelu(self.linear1(self.mlp_norm(x))))
        return x + self.dropout(self.linear2(inner))


class Vit(Layer):  # type: ignore[misc]
    def __init__(self, size: Encoder, side: int, patch: int, classes: int) -> None:
        super().__init__()
        self.feeds = [InputSpec([None, 3, side, side], "float32", "x")]
        self.patches = nn.Conv2D(3, size.width, patch, stride=patch)
        self.class_token = self.create_parameter((1, 1, size.width))
        self.positions = self.create_parameter((1, 1 + (side // patch) ** 2, size.width))
        self.blocks = nn.Sequential(*(VitBlock(size) for _ in range(size.layers)))
        self.norm = nn.LayerNorm(size.width, epsilon=1e-6)
        self.head = nn.Linear(size.width, classes)

    def forward(self, x: Any) -> Any:
        class_tokens = self.class_token.expand((paddle.shape(x)[0], -1, -1))
        patches = self.patches(x).flatten(2).transpose((0, 2, 1))
        tokens = self.blocks(paddle.concat((class_tokens, patches), axis=1) + self.positions)
        return nn.functional.softmax(self.head(self.norm(tokens)[:, 0]))


NETWORKS: dict[str, Callable[[], Any]] = {
    "bert-base": lambda: Bert(BASE, vocabulary=30522, positions=512),
    "bert-tiny": lambda: Bert(TINY, vocabulary=50, positions=40),
    "vit-base": lambda: Vit(BASE, side=224, patch=16, classes=1000),
    "vit-tiny": lambda: Vit(TINY, side=20, patch=4, classes=10),
}
# Sharp attention and weak branches keep the tokens apart. With equal gains, a dozen layers average them into
# one vector, which would hide a wrong mask or a wrong softmax.
GAINS = {"q_proj": 1.5, "k_proj": 1.5, "qkv": 1.5, "out_proj": 0.3, "linear2": 0.5}


def mean_and_deviation(name: str, shape: list[int]) -> tuple[float, float]:
    *_, layer, role = ["", *name.split(".")]
    if role == "bias":
        return 0, 0.05
    if "norm" in layer:
        return 1, 0.1
    if role != "weight" or layer in ("words", "positions", "segments"):
        return 0, 0.5
    fan_in = np.prod(shape[1:]) if layer == "patches" else shape[0]
    return 0, GAINS.get(layer, 1) / float(np.sqrt(fan_in))


def export(name: str, folder: Path) -> None:
    network = NETWORKS[name]()
    rng = np.random.default_rng(0)
    for parameter_name, parameter in sorted(network.named_parameters()):
        mean, deviation = mean_and_deviation(parameter_name, parameter.shape)
        parameter.set_value(mean + deviation * rng.standard_normal(parameter.shape, np.float32))
    network.eval()
    paddle.jit.save(network, str(folder / "inference"), network.feeds)
    (folder / "inference.pdiparams.info").unlink(missing_ok=True)


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
