"""Seeded inputs for whole models, for the tests and the benchmark.

A source gives one feed for each of a model's inputs, in feed order. Its text names it in the recordings.
"""

import zlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Shape = tuple[int, ...]


class Feed(NamedTuple):
    array: NDArray[Any]
    offsets: tuple[int, ...] = ()  # Of its sequences, if it has a LoD.

    def for_sampan(self) -> object:
        if not self.offsets:
            return self.array
        from sampan import core  # The peers' environments lack it.

        tensor = core.LoDTensor()
        tensor.set(self.array)
        tensor.set_lod([list(self.offsets)])
        return tensor


class Source(ABC):
    @abstractmethod
    def draw(self, rng: Generator) -> list[Feed]: ...

    def seed(self) -> int | Shape:
        return zlib.crc32(str(self).encode())

    def feeds(self) -> list[Feed]:
        """The same every time."""
        return self.draw(np.random.default_rng(self.seed()))

    def array(self) -> NDArray[Any]:
        """For a model of one input."""
        (feed,) = self.feeds()
        return feed.array


@dataclass(frozen=True)
class Noise(Source):
    """Images in [-1, 1]."""

    batch: int
    height: int
    width: int
    channels: int = 3

    def __str__(self) -> str:
        return f"noise {self.batch}x{self.height}x{self.width}"

    def seed(self) -> Shape:
        return self.batch, self.channels, self.height, self.width

    def draw(self, rng: Generator) -> list[Feed]:
        return [Feed(rng.uniform(-1, 1, self.seed()).astype(np.float32))]


@dataclass(frozen=True)
class Scene(Source):
    """Images between the sizes and the scale factors that PaddleDetection's models also take."""

    images: Source

    def __str__(self) -> str:
        return f"scene of {self.images}"

    def draw(self, rng: Generator) -> list[Feed]:
        (images,) = self.images.draw(rng)
        batch, _, height, width = images.array.shape
        sizes = np.tile(np.array([height, width], np.float32), (batch, 1))
        return [Feed(sizes), images, Feed(rng.uniform(0.5, 2, (batch, 2)).astype(np.float32))]


@dataclass(frozen=True)
class Features(Source):
    rows: int
    columns: int

    def draw(self, rng: Generator) -> list[Feed]:
        return [Feed(rng.standard_normal((self.rows, self.columns), np.float32))]


@dataclass(frozen=True)
class Integers(Source):
    """Each is a 0-D input."""

    values: tuple[int, ...]

    def draw(self, rng: Generator) -> list[Feed]:
        return [Feed(np.array(value, np.int64)) for value in self.values]


@dataclass(frozen=True)
class Tokens(Source):
    """Sequences of ids from 1 up, as 0 is the padding."""

    vocabulary: int
    lengths: tuple[int, ...]

    def padded(self, rng: Generator) -> NDArray[np.int64]:
        ids = rng.integers(1, self.vocabulary, (len(self.lengths), max(self.lengths)))
        ids[np.arange(ids.shape[1]) >= np.array(self.lengths)[:, None]] = 0
        return ids


@dataclass(frozen=True)
class LodTokens(Tokens):
    """The sequences end to end, with their offsets. Each further input has their lengths in another order."""

    inputs: int = 1

    def draw(self, rng: Generator) -> list[Feed]:
        ids = rng.integers(1, self.vocabulary, (self.inputs, sum(self.lengths), 1))
        return [
            Feed(column, (0, *np.cumsum(np.roll(self.lengths, turn)).tolist()))
            for turn, column in enumerate(ids)
        ]


class TokensAndLengths(Tokens):
    def draw(self, rng: Generator) -> list[Feed]:
        return [Feed(self.padded(rng)), Feed(np.array(self.lengths, np.int64))]


class SentencePairs(Tokens):
    """BERT's inputs: the ids, and which half of its pair each token belongs to."""

    def draw(self, rng: Generator) -> list[Feed]:
        ids = self.padded(rng)
        in_second_half = 2 * np.arange(ids.shape[1]) >= np.array(self.lengths)[:, None]
        return [Feed(ids), Feed((in_second_half & (ids != 0)).astype(np.int64))]
