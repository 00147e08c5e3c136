"""Copies a model so that it also fetches its logits and three intermediates, its probes.

Generated weights can make an output nearly constant, and noise makes a detector answer nearly zero, so an
output alone may hide an error in an early layer. The intermediates are inputs of convolutions: those end
a fused step anyway, so the copy compiles to much the same steps as the original. A model with few
convolutions has the inputs of its norms or products probed, and a very small one has fewer probes. Last come
the tensors that an argmax or an NMS decides on.
"""

import json
import re
from collections import defaultdict
from io import BytesIO

from programs import FETCH_LIST, Program, Var, _field

PROBES = 4  # Of a convolutional network that ends in a softmax or a sigmoid.
READS_LOGITS = ("softmax", "sigmoid", "crf_decoding", "viterbi_decode")
LANDMARKS = [("conv2d", "depthwise_conv2d"), ("layer_norm",), ("mul", "matmul", "matmul_v2", "rnn", "lstm")]
DECIDES = ("arg_max", "multiclass_nms", "multiclass_nms3")
MAIN_SLOTS = (b"X", b"Input", b"Emission", b"BBoxes", b"Scores")


def copy_with_probes(program, folder):
    """Writes the copy into an empty folder, beside links to the weights. Returns its path."""
    for file in program.parent.iterdir():
        if file != program:
            (folder / file.name).symlink_to(file)
    add_fetches = _add_to_pir if program.suffix == ".json" else _add_to_program_desc
    copy = folder / program.name
    copy.write_bytes(add_fetches(program.read_bytes()))
    return copy


def _choose(operators, feeds):
    """The probes, from each operator's type and main inputs in program order."""

    def read_by(kinds):
        return [inputs[0] for kind, inputs in operators if kind in kinds]

    landmarks = next((found for found in map(read_by, LANDMARKS) if len(found) > 3), read_by(LANDMARKS[-1]))
    intermediates = [landmarks[len(landmarks) * quarter // 4] for quarter in (1, 2, 3) if landmarks]
    decided_on = [x for kind, inputs in operators if kind in DECIDES for x in inputs]
    others = dict.fromkeys(read_by(READS_LOGITS)[-1:] + intermediates)
    return [x for x in others if x not in feeds and x not in decided_on] + decided_on


def _add_to_pir(data):
    document = json.loads(data)
    ops = document["program"]["regions"][0]["blocks"][0]["ops"]
    types = {result["%"]: result["TT"] for op in ops if op["#"] != "p" for result in op["O"]}
    fetches = [op for op in ops if op["#"] == "1.fetch"]
    feeds = {op["O"][0]["%"] for op in ops if op["#"] == "1.data"}
    operators = [(op["#"].removeprefix("1."), [op["I"][0]["%"]]) for op in ops if op.get("I")]
    last_value = max(map(int, re.findall(rb'"%":\s*(\d+)', data)))
    for col, value in enumerate(_choose(operators, feeds), start=len(fetches)):
        attributes = [
            {"N": "name", "AT": {"#": "0.a_str", "D": f"probe_{col}"}},
            {"N": "col", "AT": {"#": "0.a_i32", "D": col}},
        ]
        result = {"%": last_value + col, "TT": types[value]}
        ops.append(fetches[0] | {"A": attributes, "I": [{"%": value}], "O": [result]})
    return json.dumps(document).encode()


def _add_to_program_desc(data):
    program = _decode(data)
    block = program[1][0]
    ops = list(map(_decode, _decode(block)[4]))
    operators = [(op[3][0].decode(), _variables(op[1], MAIN_SLOTS)) for op in ops]
    feeds = {name for op in ops if op[3] == [b"feed"] for name in _variables(op[2], [b"Out"])}
    extra = Program()
    holder = Var("fetch", kind=FETCH_LIST)
    for col, name in enumerate(_choose(operators, feeds), start=sum(op[3] == [b"fetch"] for op in ops)):
        extra.op("fetch", X=Var(name), col=col, out={"Out": holder})
    (extra_block,) = _decode(extra.program_bytes())[1]
    program[1][0] = block + _field(4, _decode(extra_block)[4])
    return b"".join(_field(number, values) for number, values in program.items())


def _variables(slots, wanted):
    names = {slot[1][0]: slot[2] for slot in map(_decode, slots)}
    return [name.decode() for slot in wanted for name in names.get(slot, [])]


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
