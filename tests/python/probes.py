"""Copies a model so that it also fetches its logits and three intermediates, its probes.

Generated weights can make an output nearly constant, and noise makes a detector answer nearly zero, so an
output alone may hide an error in an early layer. The intermediates are inputs of convolutions: those end
a fused step anyway, so the copy compiles to much the same steps as the original.
"""

import json
from collections import defaultdict
from io import BytesIO

from programs import FETCH_LIST, Program, Var, _field

PROBES = 4


def copy_with_probes(program, folder):
    """Writes the copy into an empty folder, beside links to the weights. Returns its path."""
    for file in program.parent.iterdir():
        if file != program:
            (folder / file.name).symlink_to(file)
    add_fetches = _add_to_pir if program.suffix == ".json" else _add_to_program_desc
    copy = folder / program.name
    copy.write_bytes(add_fetches(program.read_bytes()))
    return copy


def _choose(operators):
    """The probes, from each operator's type and main input in program order."""
    logits = [x for kind, x in operators if kind in ("softmax", "sigmoid")][-1]
    convolved = [x for kind, x in operators if kind in ("conv2d", "depthwise_conv2d")]
    return [logits, *(convolved[len(convolved) * quarter // 4] for quarter in (1, 2, 3))]


def _add_to_pir(data):
    document = json.loads(data)
    ops = document["program"]["regions"][0]["blocks"][0]["ops"]
    types = {result["%"]: result["TT"] for op in ops if op["#"] != "p" for result in op["O"]}
    fetches = [op for op in ops if op["#"] == "1.fetch"]
    probes = _choose([(op["#"].removeprefix("1."), op["I"][0]["%"]) for op in ops if op.get("I")])
    for col, value in enumerate(probes, start=len(fetches)):
        attributes = [
            {"N": "name", "AT": {"#": "0.a_str", "D": f"probe_{col}"}},
            {"N": "col", "AT": {"#": "0.a_i32", "D": col}},
        ]
        result = {"%": max(types) + col, "TT": types[value]}
        ops.append(fetches[0] | {"A": attributes, "I": [{"%": value}], "O": [result]})
    return json.dumps(document).encode()


def _add_to_program_desc(data):
    program = _decode(data)
    (block,) = program[1]
    operators = [_type_and_input(op) for op in _decode(block)[4]]
    extra = Program()
    holder = Var("fetch", kind=FETCH_LIST)
    for col, name in enumerate(_choose(operators), start=sum(kind == "fetch" for kind, _ in operators)):
        extra.op("fetch", X=Var(name), col=col, out={"Out": holder})
    (extra_block,) = _decode(extra.program_bytes())[1]
    program[1] = [block + _field(4, _decode(extra_block)[4])]
    return b"".join(_field(number, values) for number, values in program.items())


def _type_and_input(op):
    fields = _decode(op)
    slots = {slot[1][0]: slot[2] for slot in map(_decode, fields[1])}
    names = slots.get(b"X") or slots.get(b"Input") or [b""]
    return fields[3][0].decode(), names[0].decode()


def _decode(message):
    """A protobuf message of integers and byte strings, as field number to values."""
    stream, fields = BytesIO(message), defaultdict(list)
    while stream.tell() < len(message):
        tag, value = _read_varint(stream), _read_varint(stream)
        fields[tag >> 3].append(stream.read(value) if tag & 7 == 2 else value)
    return fields


def _read_varint(stream):
    (byte,) = stream.read(1)
    return byte if byte < 0x80 else byte & 0x7F | _read_varint(stream) << 7
