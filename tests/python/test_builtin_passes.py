"""The built-in passes over programs: what they change, what they leave alone, and that results stay."""

import numpy as np
import pytest

import sampan
from optimizing import checked, noise, ops_of, optimized, types_of
from programs import DTYPE_CODES, STEP_SCOPES, Program
from sampan import core, passes

INT32, FLOAT32 = DTYPE_CODES["int32"], DTYPE_CODES["float32"]


def batch_norm(p, x, channels, statistics=None, **attributes):
    mean, variance = statistics or (p.weight(None, noise(channels)), p.weight(None, noise(channels) ** 2 + 1))
    outputs = {"Y": p.var(), "MeanOut": mean, "VarianceOut": variance, "SavedMean": p.var()}
    arguments = {"Scale": noise(channels) + 2, "Bias": noise(channels) - 1, "is_test": True} | attributes
    return p.op("batch_norm", X=x, Mean=mean, Variance=variance, out=outputs, **arguments)[0]


def conv(p, x, taps=None, op_type="conv2d", **attributes):
    return p.op(
        op_type, Input=x, Filter=noise(4, 4, 1, 1) if taps is None else taps, out="Output", **attributes
    )


def loop(p, step, state, *others):
    """Runs `step(body)` twice."""
    i, end = (p.op("fill_constant", shape=[1], dtype=INT32, value=value) for value in (0.0, 2.0))
    going = p.op("less_than", X=i, Y=end, out={"Out": p.var(dtype="bool")})
    body = p.sub_block()
    step(body)
    body.op("increment", X=i, out={"Out": i})
    body.op("less_than", X=i, Y=end, out={"Out": going})
    outputs = {"Out": [state, i, going], "StepScopes": p.var(kind=STEP_SCOPES)}
    p.op("while", X=[state, i, end, *others], Condition=going, sub_block=body, out=outputs)


@pytest.fixture
def p():
    return Program()


@pytest.fixture
def x(p):
    return p.feed("x", [2, 4, 4, 4])


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize(
    ("prefix", "op_type", "taps", "groups"),
    [
        ("conv", "conv2d", (6, 2, 3, 3), 2),
        ("depthwise_conv", "depthwise_conv2d", (4, 1, 3, 3), 4),
        ("conv_transpose", "conv2d_transpose", (4, 3, 2, 2), 2),
        ("conv_transpose", "depthwise_conv2d_transpose", (4, 1, 2, 2), 4),
    ],
)
def test_batch_norm_folds(tmp_path, p, x, prefix, op_type, taps, groups, bias, layout):
    channels = taps[1] * groups if "transpose" in op_type else taps[0]
    y = conv(p, x, noise(*taps), op_type, groups=groups, data_format=layout)
    if bias:
        y = p.op("elementwise_add", X=y, Y=noise(channels), axis=1 if layout == "NCHW" else -1)
    p.fetch(batch_norm(p, y, channels, data_layout=layout, epsilon=0.1))
    result = checked(tmp_path, p, prefix + ("_eltwiseadd_bn_fuse_pass" if bias else "_bn_fuse_pass"))
    assert result.types == [op_type, "elementwise_add"]
    assert sum(var.persistable() for var in result.desc.block(0).all_vars()) == 4  # With feed and fetch.


def test_shared_filters_and_statistics_fold_apart(tmp_path, p, x):
    taps = p.weight("taps", noise(4, 4, 1, 1))
    statistics = p.weight("mean", noise(4)), p.weight("variance", noise(4) ** 2 + 1)
    y = batch_norm(p, conv(p, x, taps), 4, statistics)
    y = batch_norm(p, conv(p, y, taps), 4, statistics, epsilon=0.5)
    p.fetch(batch_norm(p, p.op("relu", X=conv(p, y, taps)), 4, statistics))
    assert checked(tmp_path, p).types == [*["conv2d", "elementwise_add"] * 2, "conv2d", "relu", "batch_norm"]


def test_a_reshaped_bias_folds_and_in_place_operators_follow(tmp_path, p, x):
    y = conv(p, x)
    p.op("elementwise_add", X=y, Y=p.op("reshape2", X=noise(4), shape=[1, -1, 1, 1]), out={"Out": y})
    y = batch_norm(p, y, 4)
    p.fetch(p.op("relu", X=y, out={"Out": y}))
    assert checked(tmp_path, p).types == ["conv2d", "elementwise_add", "relu"]


def fetched(p, _x, y):
    p.fetch(y)


def read_again(p, _x, y):
    p.fetch(p.op("relu", X=y))


def input_overwritten(p, x, _y):
    p.fetch(p.op("relu", X=x, out={"Out": x}))


def read_in_a_loop(p, x, y):
    total = p.op("tanh", X=x)
    loop(p, lambda body: body.op("elementwise_add", X=total, Y=y, out={"Out": total}), total)
    p.fetch(total)


@pytest.mark.parametrize(
    ("between", "reason"),
    [
        (fetched, "is also read by operator 'fetch'"),
        (read_again, "is also read by operator 'relu'"),
        (input_overwritten, "'x' is overwritten by operator 'relu'"),
        (read_in_a_loop, "is shared with another block"),
    ],
)
def test_a_fold_that_would_show_is_refused(tmp_path, p, x, between, reason):
    y = conv(p, x)
    between(p, x, y)
    p.fetch(batch_norm(p, y, 4))
    result = checked(tmp_path, p, "conv_bn_fuse_pass")
    assert "batch_norm" in result.types
    (given,) = result.reasons
    assert reason in given


@pytest.mark.parametrize(
    ("bias", "attributes", "reason"),
    [
        (noise(4, 1, 1), {"is_test": False}, "statistics of each batch"),
        (noise(4, 1, 1), {"data_layout": "NHWC"}, "different layouts"),
        (noise(4, 1, 1), {"epsilon": -1e9}, "finite"),
        (noise(4), {}, "one value for each channel"),  # It lines up with the width.
    ],
)
def test_a_fold_that_would_be_wrong_is_declined(tmp_path, p, x, bias, attributes, reason):
    p.fetch(batch_norm(p, p.op("elementwise_add", X=conv(p, x), Y=bias), 4, **attributes))
    result = optimized(tmp_path, p)
    assert "batch_norm" in result.types
    assert reason in result.reasons[0]


def test_an_updated_filter_or_a_fused_convolution_does_not_match(tmp_path, p, x):
    taps = p.weight("taps", noise(4, 4, 1, 1))
    y = batch_norm(p, conv(p, x, taps), 4)
    p.fetch(batch_norm(p, conv(p, y, fuse_activation="relu"), 4))
    p.op("sgd", Param=taps, out={"ParamOut": taps})
    assert optimized(tmp_path, p).types == ["conv2d", "batch_norm", "conv2d", "batch_norm", "sgd"]


def test_constants_fold_into_one_weight(tmp_path, p, x):
    two = p.op("fill_constant", shape=[1], dtype=FLOAT32, value=2.0)
    left, right = p.op("split", X=p.op("exp", X=noise(8)), num=2, out={"Out": [p.var(), p.var()]})
    p.fetch(p.op("elementwise_add", X=x, Y=p.op("sum", X=[p.op("elementwise_mul", X=left, Y=two), right])))
    result = checked(tmp_path, p, "constant_folding_pass")
    assert result.types == ["elementwise_add"]
    assert len(result.desc.block(0).all_vars()) == 5


def test_constants_that_are_large_random_fetched_or_counters_stay(tmp_path, p, x):
    large = p.op("elementwise_mul", X=noise(100, 1), Y=noise(1, 100))
    random = p.op("dropout", X=noise(100), fix_seed=True, seed=3)
    total = p.op("exp", X=noise(4))
    loop(p, lambda body: body.op("tanh", X=total, out={"Out": total}), total)
    p.fetch(p.op("relu", X=large), p.op("relu", X=random), p.op("tanh", X=noise(3)), total, x)
    before = types_of(core.ProgramDesc(p.program_bytes()))
    assert checked(tmp_path, p).types == before


def flattened_by_shape(p, x):
    batch = p.op("slice", Input=p.op("shape", Input=x), axes=[0], starts=[0], ends=[1])
    rest = p.op("fill_constant", shape=[1], dtype=INT32, value=-1.0)
    return p.op("reshape2", X=x, ShapeTensor=[batch, rest])


def test_declared_sizes_stay_hints(tmp_path, p, x):
    p.fetch(flattened_by_shape(p, x))
    assert "shape" in checked(tmp_path, p, feeds={"x": noise(3, 1, 2, 5)}).types


def test_fixed_shapes_fold_into_attributes(tmp_path, p, x):
    p.fetch(flattened_by_shape(p, p.op("relu", X=x)))
    result = checked(tmp_path, p, feeds={"x": noise(3, 1, 2, 5)}, shapes={"x": [3, 1, 2, 5]})
    assert result.types == ["relu", "reshape2"]
    assert ops_of(result.desc)[1].attr("shape") == [3, -1]
    assert result.desc.block(0).var(p.fetches[0].name).shape() == [3, 10]


def test_shapes_that_are_open_or_only_declared_do_not_fold(tmp_path, p, x):
    mystery = p.op("mystery", X=x, out={"Out": p.var("m", [2, 2])})
    others = [p.feed("open", [2, 2]), p.feed("declared", [2, 2]), mystery]
    p.fetch(*(p.op("relu", X=flattened_by_shape(p, each)) for each in others))
    assert optimized(tmp_path, p, shapes={"x": [1, 1, 1, 1], "open": [-1, 3]}).types.count("shape") == 3


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"y": [1]}, "'y' is not one of the inputs: x"),
        ({"x": [1]}, r"declared as \[2,4,4,4\]"),
        ({"x": [-2]}, "must be written as"),
    ],
)
def test_a_wrong_shape_is_refused(tmp_path, p, x, shapes, message):
    p.fetch(x)
    with pytest.raises(ValueError, match=f"pass 'fix_input_shapes_pass': .*{message}"):
        optimized(tmp_path, p, shapes=shapes)


@pytest.mark.parametrize("name", ["delete_dropout_op_pass", "simplify_with_basic_ops_pass"])
def test_dropout_goes_only_outside_training(tmp_path, p, x, name):
    y = p.op("dropout", X=x, is_test=True, dropout_implementation="upscale_in_train")
    y = p.op("dropout", X=y, is_test=True, dropout_prob=0.25)
    p.fetch(p.op("dropout", X=y, fix_seed=True, seed=1))
    assert checked(tmp_path, p, name).types == ["scale", "dropout"]


def test_identities_go_and_fetches_keep_their_names(tmp_path, p, x):
    y = p.op("cast", X=p.op("assign", X=x), in_dtype=FLOAT32, out_dtype=FLOAT32)
    y = p.op("relu", X=p.op("transpose2", X=p.op("concat", X=[y]), axis=[0, 1, 2, 3]))
    first, second = p.op("scale", X=y), p.op("scale", X=y)
    p.fetch(first, second, p.op("scale", X=x), p.op("scale", X=y, ScaleTensor=noise(1)))
    result = checked(tmp_path, p, "identity_op_clean_pass")
    assert result.types == ["relu", "scale", "scale", "scale"]
    assert ops_of(result.desc)[0].output("Out") == [first.name]


def test_a_copy_of_what_is_then_overwritten_stays(tmp_path, p, x):
    y = p.op("relu", X=x)
    copy = p.op("assign", X=y)
    p.op("tanh", X=y, out={"Out": y})
    p.fetch(p.op("elementwise_sub", X=copy, Y=y))
    assert "assign" in checked(tmp_path, p).types


def test_only_equal_pure_operators_merge(tmp_path, p, x):
    terms = [
        p.op("tanh", X=p.op("scale", X=x, scale=s, op_callstack=[str(i)]))
        for i, s in enumerate([2.0, 2.0, 3.0])
    ]
    terms += [p.op("dropout", X=x, fix_seed=True, seed=1) for _ in range(2)]
    p.fetch(p.op("sum", X=terms))
    result = checked(tmp_path, p, "common_subexpression_elimination_pass")
    assert result.types == ["scale", "tanh", "scale", "tanh", "dropout", "dropout", "sum"]


def test_dead_code_goes_but_unknown_operators_stay(tmp_path, p, x):
    batch_norm(p, conv(p, x), 4)
    p.op("print", In=p.op("relu", X=x))
    p.fetch(p.op("tanh", X=x, op_callstack=["File train.py"]))
    result = optimized(tmp_path, p)
    assert result.types == ["relu", "print", "tanh"]
    assert len(result.desc.block(0).all_vars()) == 6
    assert b"train.py" not in result.path.read_bytes()


def test_without_fetches_only_keep_tells_what_is_dead(p, x):
    wanted = p.op("scale", X=p.op("relu", X=x))
    p.op("tanh", X=x)
    desc = core.ProgramDesc(p.program_bytes())
    names = ["dead_code_elimination_pass", "identity_op_clean_pass"]
    core.apply_pass(desc, None, names, {}, {})
    assert types_of(desc) == ["relu", "scale", "tanh"]
    core.apply_pass(desc, None, names, {"keep": [wanted.name]}, {})
    assert [(op.type(), op.output("Out")) for op in ops_of(desc)] == [("relu", [wanted.name])]


def test_pruning_cuts_at_both_ends(tmp_path, p, x):
    left, right = p.op("split", X=x, num=2, out={"Out": [p.var("left", [1, 4, 4, 4]), p.var("right")]})
    y = p.op("elementwise_add", X=left, Y=right, out={"Out": p.var("y")})
    p.fetch(p.op("elementwise_mul", X=conv(p, y), Y=p.feed("gain", [1])))
    assert optimized(tmp_path, p, outputs=["y"]).desc.get_feed_target_names() == ["x"]

    result = optimized(tmp_path, p, inputs=["left", "x"], outputs=["y", "left"])
    assert result.types == ["split", "elementwise_add"]
    image, given = noise(2, 4, 4, 4), noise(1, 4, 4, 4)
    np.testing.assert_array_equal(result.run(x=image, left=given), [given + image[1:], given])


def test_pruning_keeps_the_blocks_that_it_needs_and_renumbers_them(tmp_path, p, x):
    first, second, gain = p.op("relu", X=x), p.op("tanh", X=x), p.weight("gain", noise(4))
    loop(p, lambda body: body.op("exp", X=first, out={"Out": first}), first)
    loop(p, lambda body: body.op("elementwise_mul", X=second, Y=gain, out={"Out": second}), second)
    p.fetch(first, second)
    result = optimized(tmp_path, p, outputs=[second.name])
    assert result.desc.num_blocks() == 2
    np.testing.assert_allclose(
        result.run(x=noise(2, 4, 4, 4))[0], np.tanh(noise(2, 4, 4, 4)) * noise(4) ** 2, 1e-5
    )


@pytest.mark.parametrize(
    ("feeds", "fetches", "message"),
    [
        (["x"], ["nothing"], "the fetch 'nothing' is not a variable"),
        (["x", "x"], ["z"], "the feed 'x' is given twice"),
        ([], ["z"], "the fetches need 'x', which is neither fed"),
        (["y"], ["z"], "'y' cannot be fed: exp .* needs an earlier value"),
    ],
)
def test_pruning_refuses(p, x, feeds, fetches, message):
    y = p.op("relu", X=x, out={"Out": p.var("y")})
    early = p.op("exp", X=y)
    p.op("sum", X=[early, p.op("tanh", X=y, out={"Out": y})], out={"Out": p.var("z")})
    with pytest.raises(ValueError, match=message):
        passes.prune(core.ProgramDesc(p.program_bytes()), feeds, fetches)


def tangled(seed):
    """A program that reuses names freely, and has something for every pass."""
    random, p = np.random.default_rng(seed), Program()
    values = [p.feed("x", [1, 4, 2, 2])]

    def pick(items):
        return items[random.integers(len(items))]

    def step(block):
        if block is p and random.random() < 0.15:
            values.append(batch_norm(p, pick(values[-2:]), 4))
            return
        a, b = pick(values[-3:]), pick([*values, constant])
        op_type, arguments = pick(
            [
                ("assign", {"X": a}),
                ("scale", {"X": b, "scale": pick([1.0, 0.5])}),
                ("tanh", {"X": b}),
                ("dropout", {"X": a, "is_test": True, "dropout_prob": pick([0.0, 0.5])}),
                ("elementwise_sub", {"X": a, "Y": b}),
                ("conv2d", {"Input": a, "Filter": taps}),
            ]
        )
        target = pick(values) if block is not p or random.random() < 0.3 else p.var()
        block.op(op_type, out={"Output" if op_type == "conv2d" else "Out": target}, **arguments)
        values.append(target)

    constant, taps = p.weight("constant", noise(1, 4, 2, 2)), p.weight("taps", noise(4, 4, 1, 1) / 2)
    for _ in range(20):
        step(p)
        if random.random() < 0.02:  # The loop lists neither what it reads nor all that it writes.
            loop(p, lambda body: [step(body) for _ in range(2)], values[-1])
    p.fetch(*dict.fromkeys([values[-1], pick(values), pick(values)]))
    return p


def test_random_programs_keep_their_results(tmp_path):
    applied = set()
    for seed in range(200):
        applied.update(*(report.changes for report in checked(tmp_path, tangled(seed)).reports))
    assert applied >= {
        "fold_batch_norm",
        "fold_constants",
        "common_subexpression",
        "dropout",
        "copy",
        "dead_operator",
    }


def test_the_result_of_random_pruning_is_that_of_the_whole(tmp_path):
    feeds = {"x": noise(1, 4, 2, 2)}
    for program in map(tangled, range(50)):
        result = optimized(
            tmp_path, program, "strip_callstack_pass", inputs=["x"], outputs=[program.fetches[-1].name]
        )
        whole = sampan.load(tmp_path / "source", optimize=False).run(feeds)
        np.testing.assert_array_equal(result.run(**feeds)[0], whole[-1])
