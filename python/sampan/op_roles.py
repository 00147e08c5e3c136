"""Stands for `core.op_proto_and_checker_maker`: the attributes that any operator may have."""

import enum


class OpRole(enum.IntEnum):
    """The bits of the attribute `op_role`."""

    Forward = 0
    Backward = 0x1
    Optimize = 0x2
    RPC = 0x4
    Dist = 0x8
    LRSched = 0x10
    Loss = 0x100


def kOpRoleAttrName() -> str:
    return "op_role"


def kOpRoleVarAttrName() -> str:
    return "op_role_var"


def kOpNameScopeAttrName() -> str:
    return "op_namescope"


def kOpCreationCallstackAttrName() -> str:
    return "op_callstack"


def kOpDeviceAttrName() -> str:
    return "op_device"
