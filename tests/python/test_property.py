"""`core.Property`, against the bytes that Paddle 2.6.2 writes."""

import subprocess

import pytest

from sampan import core

ENTRIES = [
    ("set_float", "f", 0.5),
    ("set_floats", "fs", [1.5, -2.0]),
    ("set_int", "i", -(2**40)),
    ("set_ints", "is", [0, 300]),
    ("set_ints", "none", []),
    ("set_string", "s", "图"),
    ("set_strings", "ss", ["a", ""]),
    ("set_float", "f", 2.0),
]
PADDLES_BYTES = bytes.fromhex(
    "0a0a0a016610011d0000003f0a100a02667310063d0000c03f3d000000c00a100a01691002208080808080e0ffffff010a0b"
    "0a0269731007400040ac020a080a046e6f6e6510070a0a0a017310032a03e59bbe0a0b0a02737310084a01614a000a0a0a01"
    "6610011d00000040"
)


def filled():
    values = core.Property()
    for setter, name, value in ENTRIES:
        getattr(values, setter)(name, value)
    return values


def test_it_writes_paddles_bytes():
    assert filled().serialize_to_string() == PADDLES_BYTES


@pytest.mark.paddle
def test_those_are_paddles_bytes(paddle_python):
    script = f"""
from paddle.base import core
values = core.Property()
for setter, name, value in {ENTRIES!r}:
    getattr(values, setter)(name, value)
print(values.serialize_to_string().hex())
"""
    assert subprocess.check_output([paddle_python[2], "-c", script], text=True).strip() == PADDLES_BYTES.hex()


def test_parsing_replaces_the_entries_and_keeps_a_tensor():
    tensor = bytes.fromhex("0a090a0174100432021003")
    values = filled()
    values.parse_from_string(tensor + PADDLES_BYTES)
    assert values.size() == len(ENTRIES) + 1
    assert values.get_float("f") == 0.5
    assert values.serialize_to_string() == tensor + PADDLES_BYTES


def test_an_entry_needs_no_name():
    values = core.Property()
    values.set_float(1.5)
    values.set_float(name="named", val=2.5)
    assert (values.get_float(0), values.get_float(1), values.get_float("named")) == (1.5, 2.5, 2.5)


@pytest.mark.parametrize(
    ("key", "error"),
    [(8, IndexError), (-1, IndexError), (1, ValueError), ("x", RuntimeError), ("i", RuntimeError)],
)
def test_a_missing_float(key, error):
    with pytest.raises(error, match="property"):
        filled().get_float(key)


def test_damaged_bytes_change_nothing():
    values = filled()
    with pytest.raises(ValueError, match="truncated"):
        values.parse_from_string(PADDLES_BYTES[:-1])
    assert values.size() == len(ENTRIES)
