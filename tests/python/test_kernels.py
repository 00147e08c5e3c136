"""The passes and tuned kernels against the reference kernels, on every instruction set."""

import ctypes
import mmap

import numpy as np
import pytest

import sampan
from networks import LAYERS, Network
from programs import Program

INSTRUCTION_SETS = ["avx512", "avx2", "sse4", "baseline"]
TOLERANCE = 2e-5  # Of the norm: a fifth of the gate that whole models meet.


def before_guard_page(array):
    """A copy that ends where readable memory does, so that reading past it crashes."""
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def assert_close(actual, expected, context):
    assert actual.shape == expected.shape, context
    assert np.linalg.norm(actual - expected) <= TOLERANCE * max(np.linalg.norm(expected), 1), context


def assert_matches_reference(network, sides, folder, monkeypatch):
    path = network.program.save(folder)
    feeds = [{"x": before_guard_page(network.weights(n, network.input.channels, h, w))} for n, h, w in sides]
    reference = sampan.load(path, optimize=False)
    expected = [reference.run(feed) for feed in feeds]
    for instruction_set in INSTRUCTION_SETS:
        monkeypatch.setenv("SAMPAN_MAX_ISA", instruction_set)
        partitions = network.pick(1, 2, 3, 16)
        model = sampan._native.load(path, partitions=partitions)
        for feed, outputs in zip(feeds, expected, strict=True):
            for actual, output in zip(model.run(feed), outputs, strict=True):
                assert_close(actual, output, (model.instruction_set, partitions, feed["x"].shape))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.__name__)
def test_layer(layer, seed, tmp_path, monkeypatch):
    network = Network([seed, LAYERS.index(layer)])
    network.program.fetch(layer(network, network.input).var)
    sides = [(1, 1, 1), (0, 4, 4), (3, network.pick(2, 7, 12), network.pick(5, 9, 16)), (1, 21, 35)]
    assert_matches_reference(network, sides, tmp_path, monkeypatch)


@pytest.mark.parametrize("seed", range(100))
def test_network(seed, tmp_path, monkeypatch):
    network = Network(seed)
    images = [network.input]
    for _ in range(6):
        images.append(network.pick(*LAYERS)(network, images[-1]))
    network.program.fetch(images[-1].var, network.pick(*images).var)
    assert_matches_reference(network, [(2, 5, 3), (1, 18, 14)], tmp_path, monkeypatch)


@pytest.mark.parametrize("seed", range(12))
def test_streams_through_rings(seed, tmp_path, monkeypatch):
    """Images this tall and wide make the bands short, so that the rings wrap many times."""
    network = Network(seed, channels=3)
    x = network.epilogue(network.conv(network.input, 16, (3, 3)))
    for _ in range(4):
        layer = network.pick(
            Network.depthwise, Network.residual, Network.pool, Network.winograd, Network.affine
        )
        x = network.epilogue(network.conv(layer(network, x), network.pick(16, 20)))
    network.program.fetch(network.pick(Network.resize, Network.transposed, Network.dense)(network, x).var)
    assert_matches_reference(network, [(2, 45, 131)], tmp_path, monkeypatch)
    model = sampan.load(tmp_path, threads=1)
    assert any(step.streamed for step in model.profile({"x": network.weights(2, 3, 45, 131)}))


def test_sizes_that_broadcast_only_at_run_time(tmp_path, monkeypatch):
    """The pooled branch has half the rows, which matches the other branch only when it has one."""
    network = Network(0, channels=8)
    pooled = network.apply("pool2d", network.input, pooling_type="max", ksize=[2, 1], strides=[2, 1])
    total = network.binary("add", network.conv(network.input, 20), network.conv(pooled, 20))
    network.program.fetch(network.conv(total, 4, (3, 3)).var)
    assert_matches_reference(network, [(3, 2, 40), (2, 3, 9)], tmp_path, monkeypatch)


SPECIAL_VALUES = [np.nan, np.inf, -np.inf, 0.0, 1e-30, -1e-4, 0.4, -3.0, 20.0, -87.0, 88.0, 200.0, -1e30]
FUNCTIONS = [
    "relu",
    "relu6",
    "hard_swish",
    "hard_sigmoid",
    "sigmoid",
    "tanh",
    "exp",
    "erf",
    "log",
    "sqrt",
    "floor",
]


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
@pytest.mark.parametrize("as_epilogue", [False, True])
def test_special_values(as_epilogue, instruction_set, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMPAN_MAX_ISA", instruction_set)
    program = Program()
    x = program.feed("x", [-1, 1])
    for name in FUNCTIONS:
        source = (
            program.op("matmul_v2", X=x, Y=np.full((1, 1), 1 + len(program.fetches) / 1024, "float32"))
            if as_epilogue
            else x
        )
        program.fetch(program.op(name, X=source))
    path = program.save(tmp_path)
    feed = {"x": np.array(SPECIAL_VALUES, "float32")[:, None]}
    outputs = zip(sampan.load(path).run(feed), sampan.load(path, optimize=False).run(feed), strict=True)
    for name, (actual, expected) in zip(FUNCTIONS, outputs, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=TOLERANCE, atol=1e-37, err_msg=name)


def test_an_unknown_instruction_set_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMPAN_MAX_ISA", "avx9000")
    network = Network(0)
    network.program.fetch(network.input.var)
    with pytest.raises(ValueError, match=r"SAMPAN_MAX_ISA must be one of .* but it is 'avx9000'"):
        sampan.load(network.program.save(tmp_path))


@pytest.mark.parametrize("width", range(1, 11))
def test_narrow_softmax(width, tmp_path, monkeypatch):
    network = Network(width, channels=3)
    network.program.fetch(network.apply("softmax", network.input, axis=-1).var)
    assert_matches_reference(network, [(1, 1, width), (2, 7, width)], tmp_path, monkeypatch)


def test_a_fully_connected_layer_reads_an_image_channels_last(tmp_path, monkeypatch):
    network = Network(0)
    image = network.conv(network.input, 5)
    pooled = network.apply("pool2d", image, pooling_type="avg", ksize=[2, 3], adaptive=True)
    network.program.fetch(network.program.op("mul", X=pooled.var, Y=network.weights(30, 7)))
    assert_matches_reference(network, [(3, 6, 7)], tmp_path, monkeypatch)
    steps = sampan.load(tmp_path).profile({"x": network.weights(1, network.input.channels, 6, 7)})
    assert [step.kernel for step in steps[-2:]] == ["pool average adaptive", "pointwise"]
