"""Seeded calls of any member of the core's classes, in any order: on stale handles, with wrong indices and
types, after the owners are dropped, and with arguments that edit the program while they are converted.

Members are found by reflection, and their arguments by the signatures. To cover another class, add it to
`CLASSES`; to cover a function, add it to `FUNCTIONS`. `hostile_edits.py FIRST END` plays those seeds, and
prints how often each member returned.
"""

import ast
import collections
import faulthandler
import functools
import json
import random
import re
import sys
from pathlib import Path

from sampan import core

CLASSES = [
    *[core.ProgramDesc, core.BlockDesc, core.OpDesc, core.VarDesc, core.Scalar],
    *[core.TensorDistAttr, core.ProcessMesh, core.ProcessMeshDesc],
]
FUNCTIONS = [core.grad_var_name, core.grad_original_var_name]
STEPS = 1000
POOL = 12  # Objects kept of each class. One that drops out may have been the last owner of a program.

EXAMPLE = Path(__file__).parents[2] / "examples" / "digits"
FILES = [(EXAMPLE / name).read_bytes() for name in ("inference.pdmodel", "inference.json")]
WORDS = ["", "a", "b", "X", "Y", "Out", "axis", "shape", "sub_block", "col", "@EMPTY@", "\0", b"\xff"]
WORDS += ["relu", "sum", "concat", "reshape2", "conv2d", "while", "feed", "fetch"]
INTS = [0, 0, 0, 1, 1, 2, 3, -1, -2, 40, 2**31 - 1, -(2**31), 2**62, 2**64]
# SystemError, a failed assertion, is not among them.
REFUSALS = (TypeError, ValueError, IndexError, RuntimeError, MemoryError)


@functools.cache
def signatures(function):
    """For each overload, the annotations of its parameters."""
    overloads = []
    for signature, *_ in function.__nb_signature__:
        # A property's function has no name, and a default is a placeholder.
        source = re.sub(r"\\=?\d+", "None", signature[signature.index("(") :])
        (definition,) = ast.parse(f"def f{source}: ...").body
        parameters = [*definition.args.posonlyargs, *definition.args.args]
        overloads.append([ast.unparse(each.annotation) for each in parameters if each.annotation])
    return overloads


@functools.cache
def members(kind):
    """The names of a class's methods and properties."""
    return [
        name
        for name, member in vars(kind).items()
        if name != "__init__" and (isinstance(member, property) or hasattr(member, "__nb_signature__"))
    ]


class Saboteur:
    """A number whose conversion makes other calls."""

    def __init__(self, fuzzer):
        self.fuzzer = fuzzer

    def __index__(self):
        for _ in range(3):
            self.fuzzer.step()
        self.fuzzer.wreck()
        return 0

    def __float__(self):
        return float(self.__index__())

    def __bool__(self):
        return bool(self.__index__())


class Fuzzer:
    def __init__(self, seed, returned):
        self.random, self.returned = random.Random(seed), returned
        self.pick = self.random.choice
        self.pools = {kind: [] for kind in CLASSES}
        self.related = {}
        self.open_model()

    def open_model(self):
        """Real operators and their variables, so that inference meets descs that are only a little wrong."""
        program = core.ProgramDesc(self.pick(FILES))
        block = program.block(0)
        self.keep([program, block])
        for index in self.random.sample(range(block.op_size()), 4):
            op = block.op(index)
            self.keep([op, *map(block.var, op.input_arg_names())])
        reader = block.var("reader")
        reader.set_type(core.VarDesc.VarType.READER)
        self.keep(reader)

    def relatives(self, target):
        """Arguments that are likely to mean something to the target, by their annotation."""
        try:
            if isinstance(target, core.OpDesc):
                names = [*target.attr_names(True), *target.input_names(), *target.output_names()]
                return {"str": names, "BlockDesc": [target.block()]}
            if isinstance(target, core.VarDesc):
                return {"str": target.attr_names()}
            if isinstance(target, core.BlockDesc):
                return {"str": [var.name() for var in target.all_vars()]}
        except RuntimeError:
            pass
        return {}

    def keep(self, value):
        for item in list(value)[:POOL] if isinstance(value, list | set) else [value]:
            if (pool := self.pools.get(type(item))) is not None:
                pool.append(item)
                if len(pool) > POOL:
                    del pool[self.random.randrange(POOL)]

    def held(self, kind):
        return self.pick(self.pools[kind] or [None])

    def argument(self, annotation):
        if annotation == "object" or self.random.random() < 0.04:
            annotation = self.pick(
                ["int", "float", "str", "None", "Sequence[object]", self.pick(CLASSES).__name__]
            )
        if items := re.search(r"(?:Sequence|Set|list|set)\[(.*)\]", annotation):
            return [self.argument(items[1]) for _ in range(self.random.randrange(4))]
        name = annotation.split(" | ")[0].rpartition(".")[2]
        if name in ("int", "float", "bool") and self.random.random() < 0.01:
            return Saboteur(self)
        if self.related.get(name) and self.random.random() < 0.7:
            return self.pick(self.related[name])
        file = self.pick(FILES)
        values = {
            "int": INTS,
            "float": [0.5, -1.0, 1e300, float("nan")],
            "bool": [True, False],
            "str": WORDS,
            "bytes": [file, file, file[: self.random.randrange(len(file))]] if name == "bytes" else [],
            "VarType": list(core.VarDesc.VarType),
            **{kind.__name__: pool for kind, pool in self.pools.items()},
        }
        return self.pick(values.get(name) or [None])

    def call(self, label, function, described, *first):
        self.related = self.relatives(*first) if first else {}
        arguments = [self.argument(each) for each in self.pick(signatures(described))]
        try:
            self.keep(function(*first, *arguments))
        except REFUSALS:
            return
        self.returned[label] += 1

    def wreck(self):
        block, program = self.held(core.BlockDesc), self.held(core.ProgramDesc)
        try:
            match self.random.randrange(4):
                case 0 if block:
                    block._remove_op(0, block.op_size())
                case 1 if block:
                    for var in block.all_vars():
                        block._remove_var(var.name())
                case 2 if program:
                    program.parse_from_string(self.pick(FILES))
                case _:
                    self.pools[self.pick(CLASSES)].clear()
        except RuntimeError:
            pass

    def step(self):
        kind = self.pick([*CLASSES, *CLASSES[1:4] * 3, core.OpDesc, core.OpDesc])
        target, chance = self.held(kind), self.random.random()
        if chance < 0.01:
            self.wreck()
        elif chance < 0.02:
            self.open_model()
        elif chance < 0.04:
            function = self.pick(FUNCTIONS)
            self.call(function.__name__, function, function)
        elif target is None or chance < 0.08:
            if hasattr(kind.__init__, "__nb_signature__"):
                self.call(kind.__name__, kind, kind.__init__)
        else:
            for name in self.random.choices(members(kind), k=4):
                member = vars(kind)[name]
                if isinstance(member, property):
                    member = self.pick([member.fget, member.fset or member.fget])
                self.call(f"{kind.__name__}.{name}", member, member, target)


def main(first, end):
    faulthandler.enable()
    returned = collections.Counter()
    for seed in range(first, end):
        print(f"seed {seed}", file=sys.stderr)
        fuzzer = Fuzzer(seed, returned)
        for _ in range(STEPS):
            fuzzer.step()
    print(json.dumps(returned))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
