"""Seeded sequences of edits, valid and not, that run alike on `sampan.core` and on Paddle 2.6.2's core.

A sequence's transcript has a line for each call, with its result or the type of its exception, then the state
of the program, then that state again after a trip through bytes. The sequences keep clear of what crashes
Paddle, and of the differences that docs/editing.md lists.

Under Paddle, `edit_sequences.py record` saves a digest of each transcript. `edit_sequences.py replay FILE`
replaces a file of seeds and serialised programs with Paddle's transcripts and its reading of those programs.
"""

import hashlib
import json
import random
import sys
from pathlib import Path

RECORDING = Path(__file__).with_name("fixtures") / "edit_sequences.txt"
RECORDED_SEEDS = range(200)
STEPS = 250

NAMES = ["a", "b", "c", "w.0", "a@GRAD", "a@GRAD@GRAD", "图", "@EMPTY@"]
PINNED = b"pinned"  # Paddle's attributes point at variables, so the one that they name is never removed.
SUFFIXES = ["grad_var_suffix", "kGradVarSuffix", "kZeroVarSuffix", "kNewGradSuffix", "kAutoParallelSuffix"]
SLOTS = ["X", "Y", "Out", "Bias"]
KEYS = ["k", "m", "n", "op_role_var"]
DTYPES = "BOOL UINT8 INT8 INT16 INT32 INT64 FP16 FP32 FP64 BF16 COMPLEX64 COMPLEX128".split()  # noqa: SIM905
TENSOR_KINDS = ["LOD_TENSOR", "SELECTED_ROWS", "LOD_TENSOR_ARRAY", "STRINGS", "VOCAB", "SPARSE_COO"]
OTHER_KINDS = ["FEED_MINIBATCH", "FETCH_LIST", "STEP_SCOPES", "LOD_RANK_TABLE", "PLACE_LIST", "RAW"]
FLAGS = ["is_parameter", "stop_gradient"]

INTS = [0, 1, -7, 2**31 - 1, -(2**31)]
LONGS = [2**31, -(2**40), 2**63 - 1]
REALS = [0.0, 0.1, -2.5, 1e-30, float("inf")]
# Each typed setter's values, and one that it refuses.
TYPED = {
    "bool": ([True, False, 0, 2], "yes"),
    "int32": (INTS, 2**31),
    "int64": (INTS + LONGS, 0.5),
    "float32": (REALS + INTS, "1"),
    "float64": (REALS + INTS, None),
    "str": ([*NAMES, "", b"raw"], 3),
}
VAR_GETTERS = [
    *["name", "type", "shape", "get_shape", "dtype", "element_size", "lod_level", "shapes", "dtypes"],
    *["lod_levels", "persistable", "need_check_feed", *FLAGS, *(f"has_{flag}" for flag in FLAGS)],
]


def plain(value):
    """A result in terms that do not depend on the library, or on addresses."""
    kind = type(value).__name__
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in sorted(value.items())}
    if kind in ("VarType", "AttrType"):
        return f"{kind} {int(value)}"
    describe = {
        "BlockDesc": lambda: value.id,
        "VarDesc": lambda: value.name(),
        "OpDesc": lambda: value.type(),
        "Scalar": lambda: repr(value.value()),
        "ProcessMesh": lambda: [value.shape, value.process_ids, value.dim_names],
    }.get(kind)
    return f"{kind} {describe()}" if describe else value


def outcome(function, *arguments):
    try:
        return plain(function(*arguments))
    except Exception as error:
        return f"raises {type(error).__name__}"


def var_state(var):
    attributes = {name: var.attr(name) for name in var.attr_names()}
    return [*(outcome(getattr(var, getter)) for getter in VAR_GETTERS), plain(attributes)]


def op_state(op):
    attributes = {name: [op.attr_type(name, True), op.attr(name, True)] for name in op.attr_names(True)}
    return plain([op.type(), op.inputs(), op.outputs(), attributes])


def blocks_of(program):
    return [program.block(index) for index in range(program.num_blocks())]


def ops_of(block):
    return [block.op(index) for index in range(block.op_size())]


def anchors(program):
    """Paddle frees the block or variable that `attr` returns, unless Python already has an object for it."""
    return [program, blocks_of(program), program.block(0).find_var(PINNED)]


def program_state(program):
    lines = []
    _, blocks, _pinned = anchors(program)
    for block in blocks:
        lines.append(f"block {block.id}: {block.parent} {block.get_forward_block_idx()}")
        lines += [repr(var_state(var)) for var in block.all_vars()]
        lines += [repr(op_state(op)) for op in ops_of(block)]
    return lines


class Editor:
    """Each method named `edit_...` makes a call or two. Descs are looked up anew, so none is stale."""

    def __init__(self, core, seed):
        self.core, self.random = core, random.Random(seed)
        self.pick = self.random.choice
        self.types = core.VarDesc.VarType
        self.lines = []
        self.program, self.anchors = core.ProgramDesc(), []
        self.program.block(0).var(PINNED)
        self.anchors.append(anchors(self.program))
        self.loose_op, self.loose_var = core.OpDesc(), core.VarDesc("loose")

    def call(self, target, method, *arguments):
        result = outcome(getattr(target, method), *arguments)
        self.lines.append(f"{method}{plain(arguments)} -> {result!r}")

    def note(self, what, value):
        self.lines.append(f"{what}: {plain(value)!r}")

    def some(self, values, least=0):
        return self.random.choices(values, k=self.random.randint(least, 3))

    def name(self):
        name = self.pick(NAMES)
        return self.pick([name, name, name.encode()])

    def shape(self):
        return self.some([-1, -2, 0, 1, 3, 2**40])

    def dtype(self):
        return getattr(self.types, self.pick(DTYPES))

    def block(self):
        return self.pick(blocks_of(self.program))

    def op(self):
        return self.pick([self.loose_op, *ops_of(self.block()) * 3])

    def var(self):
        return self.pick([self.loose_var, *self.block().all_vars() * 2])

    def edit_program(self):
        match self.random.randrange(6):
            case 0 if self.program.num_blocks() < 4:
                self.call(self.program, "append_block", self.block())
            case 1:
                self.call(self.block(), "_set_forward_block_idx", self.block().id)
            case 2:
                self.call(self.program, "_set_version", *self.pick([[], [0], [1008005], ["1"]]))
                self.call(self.program, "_version")
            case 3:
                self.make_copyable()
                self.call(self.program, "flush")
                self.program, self.loose_op = self.core.ProgramDesc(self.program), self.core.OpDesc()
            case 4 if self.program.num_blocks() > 1:
                self.make_copyable()
                self.call(self.block(), "_move_from", self.pick(blocks_of(self.program)[1:]))
            case _:
                self.call(self.core, self.pick(["kEmptyVarName", "kTempVarName", *SUFFIXES]))

    def edit_block_ops(self):
        block = self.block()
        size = block.op_size()
        match self.random.randrange(6):
            case 0 if size:
                start = self.random.randrange(size)
                self.call(block, "_remove_op", start, min(size, start + self.random.randrange(3)))
            case 1:
                self.call(block, "op", self.random.randrange(-1, size + 2))
            case 2:
                self.call(block, "_insert_op", self.random.randint(0, size))
            case _:
                self.call(block, self.pick(["append_op", "_prepend_op"]))
        self.call(block, "op_size")

    def edit_block_vars(self):
        block = self.block()
        queries = ["has_var", "find_var", "has_var_recursive", "find_var_recursive"]
        if self.random.random() < 0.2:
            self.call(block, "_rename_var", *(name.encode() for name in self.random.sample(NAMES, 2)))
        else:
            self.call(block, self.pick(["var"] * 4 + ["_remove_var", *queries]), self.pick(NAMES).encode())
        self.call(block, "all_vars")

    def edit_var_tensor(self):
        kind = self.pick([*TENSOR_KINDS, *OTHER_KINDS, *["LOD_TENSOR", "READER"] * 5])
        count = self.random.randrange(3)
        method, argument = self.pick(
            [
                ("set_type", getattr(self.types, kind)),
                ("set_shape", self.shape()),
                ("set_shape", self.pick([(2, 3), [1.5], 4, ["1"]])),
                ("set_dtype", self.dtype()),
                ("set_lod_level", self.pick([0, 1, 2, "1"])),
                ("set_shapes", [self.shape() for _ in range(count)]),
                ("set_dtypes", [self.dtype() for _ in range(count)]),
                ("set_lod_levels", self.some([0, 1, 2])),
            ]
        )
        var = self.var()
        self.call(var, method, argument)
        self.note("var", var_state(var))

    def edit_var_flags(self):
        var = self.var()
        flag = self.pick(["persistable", "need_check_feed", *FLAGS])
        if flag in FLAGS and self.random.random() < 0.3:
            self.call(var, f"clear_{flag}")
        else:
            self.call(var, f"set_{flag}", self.pick([True, False, 1, 0, "no"]))
        self.call(self.loose_var, "set_name", self.name())
        self.note("var", var_state(var))

    def edit_var_attributes(self):
        var, key = self.var(), self.pick(KEYS)
        values = [self.pick(INTS), self.some(INTS), "text", True, 0.5, 2**40, ["a"], [0.5], {}]
        self.call(var, "_set_attr", key, self.pick(values))
        self.call(var, self.pick(["attr", "has_attr", "remove_attr"]), self.pick(KEYS))
        var.set_persistable(var.persistable())  # Or Paddle does not notice a removal, or an empty list.

    def edit_slots(self):
        op, side = self.op(), self.pick(["input", "output"])
        match self.random.randrange(6):
            case 0:
                self.call(op, f"remove_{side}", self.pick(SLOTS))
            case 1:
                self.call(op, f"_rename_{side}", self.name(), self.name())
            case 2:
                self.call(op, f"set_{side}", self.pick(SLOTS), self.pick(["a", [1], None, ("a", b"b")]))
            case _:
                self.call(op, f"set_{side}", self.pick(SLOTS), self.some(NAMES))
        self.call(op, side, self.pick(SLOTS))
        for getter in (f"{side}_names", f"{side}_arg_names"):
            self.call(op, getter, *([self.pick([True, False])] if side == "input" else []))

    def edit_op(self):
        op, other = self.op(), self.op()
        match self.random.randrange(4):
            case 0 if op.block() is not None or other.block() is None:
                self.call(op, "copy_from", other)
                self.note("ids", [op.original_id() == other.original_id(), op.id() == other.id()])
            case 1:
                self.call(op, "set_is_target", self.pick([True, False]))
                self.call(op, "block")
            case 2:
                desc = self.pick([op, self.var()])
                self.call(desc, "set_original_id", self.pick([5, 2**40]))
                self.call(desc, "original_id")
                self.call(desc, "set_original_id", -1)
            case _:
                self.call(op, "set_type", self.pick(["custom", "relu", "matmul_v2", 7]))
        self.note("op", op_state(op))

    def edit_untyped_attribute(self):
        op, key = self.op(), self.pick(KEYS[:-1])
        lists = [self.some(values, 1) for values in (INTS, INTS + LONGS, REALS, INTS + REALS, NAMES)]
        singles = [*map(self.pick, (INTS, LONGS, REALS, NAMES)), b"raw", 2**70]
        others = [[], (1, 2), {}, [1, "a"], [[1]], self.core.Scalar(2.5)]
        self.call(op, "remove_attr", key)
        self.call(op, "_set_attr", key, self.pick(lists + singles + others))
        self.call(op, "_set_attr", "op_role_var", self.some(NAMES, 1))
        if op.type() == "matmul_v2":
            self.call(op, "_set_attr", "trans_x", self.pick([True, False, 0, 3]))
        self.note("op", op_state(op))

    def edit_typed_attribute(self):
        op, key = self.op(), self.pick(KEYS[:-1])
        kind = self.pick(list(TYPED))
        good, bad = TYPED[kind]
        scalars = [self.core.Scalar(value) for value in (True, 3, -(2**40), 0.1, 1 + 2j)]
        pinned = self.program.block(0).find_var(PINNED)
        method, argument = self.pick(
            [
                *[(f"_set_{kind}_attr", self.pick([*good, bad]))] * 3,
                *[(f"_set_{kind}s_attr", self.some([*good, bad], 1))] * 3,
                ("_set_scalar_attr", self.pick(scalars)),
                ("_set_scalars_attr", self.some(scalars)),
                ("set_block_attr", self.block()),
                ("set_blocks_attr", self.some(blocks_of(self.program))),
                ("set_var_attr", pinned),
                ("set_vars_attr", self.some([pinned])),
                ("set_serialized_attr", b"\x08\x01"),
            ]
        )
        # Only an operator in a block can give back a block or a variable.
        if op.block() is not None or not method.startswith(("set_block", "set_var")):
            self.call(op, method, key, argument)
        self.note("op", op_state(op))

    def edit_by_reading_attributes(self):
        op, key = self.op(), self.pick(KEYS)
        for getter in ("has_attr", "attr_type", "attr"):
            self.call(op, getter, key, *self.pick([[], [True], [False]]))
        self.call(op, self.pick(["_block_attr_id", "_blocks_attr_ids"]), key)
        self.note("names", sorted(op.attr_names()))
        self.call(op, "get_attr_map")

    def edit_distribution(self):
        var = self.var()
        if var.type() != self.types.LOD_TENSOR:
            return
        attr = self.core.TensorDistAttr(var)
        attr.process_mesh = self.core.ProcessMesh([2, 2], [3, 1, 2, 0], ["x", "y"])
        if self.random.random() < 0.7:
            attr.dims_mapping = [self.pick([-1, -1, 0, 1, 2]) for _ in self.pick([var.shape(), [0]])]
        attr.batch_dim = self.pick([0, 0, -1, 2])
        self.call(attr, "mark_annotated", self.pick(["dims_mapping", "colour"]))
        self.call(attr, "verify", var)
        var.dist_attr = attr
        var.dist_attr.batch_dim += 1
        fields = ["process_mesh", "dims_mapping", "batch_dim", "dynamic_dims", "annotated"]
        self.note("distribution", [getattr(var.dist_attr, field) for field in fields])

    def make_copyable(self):
        """In copying, Paddle seeks the variable that an attribute names in the operator's block only."""
        for block in blocks_of(self.program)[1:]:
            for op in ops_of(block):
                for name in set(op.attr_names(True)) - set(op.attr_names()):
                    op.remove_attr(name)

    def make_loadable(self):
        """Gives the program what a file must have: element types, and operators that name only children."""
        for block in blocks_of(self.program):
            for var in block.all_vars():
                kind = var.type()
                for earlier in TENSOR_KINDS:  # Paddle saves a description for each kind that it has had.
                    var.set_type(getattr(self.types, earlier))
                    var.set_dtype(var.dtype())
                var.set_type(self.types.READER)
                var.set_dtypes(var.dtypes())
                var.set_type(kind)
            for op in ops_of(block):
                op.set_type(op.type())
                for name in op.attr_names():
                    value = op.attr(name)
                    for item in value if isinstance(value, list) else [value]:
                        if isinstance(item, self.core.BlockDesc) and item.parent != block.id:
                            op.remove_attr(name)


def play(core, seed):
    """A sequence's transcript, and the bytes of the program that it made."""
    editor = Editor(core, seed)
    edits = [getattr(editor, name) for name in dir(editor) if name.startswith("edit_")]
    for _ in range(STEPS):
        editor.pick(edits)()
        editor.anchors.append(anchors(editor.program))
    edited = program_state(editor.program)
    editor.make_copyable()
    editor.make_loadable()
    saved = editor.program.serialize_to_string()
    return [*editor.lines, *edited, "decoded", *program_state(core.ProgramDesc(saved))], saved


def digest(transcript):
    return hashlib.sha256("\n".join(transcript).encode()).hexdigest()[:12]


def main(command, file=None):
    from paddle.base import core

    if command == "record":
        RECORDING.write_text("".join(f"{digest(play(core, seed)[0])}\n" for seed in RECORDED_SEEDS))
        return
    answers = [
        (play(core, seed)[0], program_state(core.ProgramDesc(bytes.fromhex(saved))))
        for seed, saved in json.loads(Path(file).read_text())
    ]
    Path(file).write_text(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
