"""The C library through ctypes. As in the C# and Go bindings, the layouts and types are stated here, not read
from its header."""

import ctypes
import subprocess
from ctypes import POINTER, c_char_p, c_int8, c_int32, c_int64, c_size_t, c_void_p
from functools import cache

import numpy as np

from tools.environments import BUILD

LIBRARY = BUILD / "dev" / "libpaddle_inference_c.so"
# In the order of PD_DataType.
SUFFIXES = {"float32": "Float", "int32": "Int32", "int64": "Int64", "uint8": "Uint8", "int8": "Int8"}


def exported_symbols(library):
    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library]
    return subprocess.check_output(command, text=True).splitlines()


class Handle(c_void_p):
    """Unlike its base, it is not turned into an int, which would be passed on as 32 bits."""


def array_of(element):
    class Array(ctypes.Structure):
        _fields_ = (("size", c_size_t), ("data", POINTER(element)))

        def items(self):
            assert self.data
            return self.data[: self.size]

    return Array


Text, Texts, Shape, Offsets = map(array_of, (ctypes.c_char, c_char_p, c_int32, c_size_t))
Lod = array_of(POINTER(Offsets))


class Info(ctypes.Structure):
    _fields_ = (("name", POINTER(Text)), ("shape", POINTER(array_of(c_int64))), ("dtype", c_int32))


Infos = array_of(POINTER(Info))


@cache
def library():
    return ctypes.CDLL(LIBRARY)


def call(name, *arguments, gives=None):
    function = library()[name if name.startswith("Sampan") else f"PD_{name}"]
    function.restype = gives
    return function(*arguments)


def is_true(name, *arguments):
    return {0: False, 1: True}[call(name, *arguments, gives=c_int8)]


def last_error():
    message = call("SampanLastError", gives=c_char_p)
    return message and message.decode()


def take(name, owner, layout, destroy, read=lambda items: items):
    """What `read` makes of the items of an array that the library returns, which is then destroyed."""
    array = call(name, owner, gives=POINTER(layout))
    value = read(array.contents.items())
    call(destroy, array)
    return value


def texts(name, owner):
    return [text.decode() for text in take(name, owner, Texts, "OneDimArrayCstrDestroy")]


def shape_of(tensor):
    return take("TensorGetShape", tensor, Shape, "OneDimArrayInt32Destroy")


def lod_of(tensor):
    def read(levels):
        return [level.contents.items() for level in levels]

    return take("TensorGetLod", tensor, Lod, "TwoDimArraySizeDestroy", read)


def set_lod(tensor, lod):
    levels = [ctypes.pointer(Offsets(len(level), (c_size_t * len(level))(*level))) for level in lod]
    call("TensorSetLod", tensor, ctypes.pointer(Lod(len(lod), (POINTER(Offsets) * len(lod))(*levels))))


def reshape(tensor, shape):
    call("TensorReshape", tensor, c_size_t(len(shape)), (c_int32 * len(shape))(*shape))


def copy_in(tensor, array):
    reshape(tensor, array.shape)
    call(f"TensorCopyFromCpu{SUFFIXES[array.dtype.name]}", tensor, array.ctypes)


def copy_out(tensor):
    array = np.empty(shape_of(tensor), list(SUFFIXES)[call("TensorGetDataType", tensor, gives=c_int32)])
    call(f"TensorCopyToCpu{SUFFIXES[array.dtype.name]}", tensor, array.ctypes)
    return array


def config_for(folder):
    config = call("ConfigCreate", gives=Handle)
    call("ConfigSetModelDir", config, bytes(folder))
    return config


def create_predictor(config):
    """It destroys the config at once, as PaddleSharp does."""
    predictor = call("PredictorCreate", config, gives=Handle)
    call("ConfigDestroy", config)
    return predictor


def handles(predictor, side):
    """`side` is "Input" or "Output"."""
    names = texts(f"PredictorGet{side}Names", predictor)
    return [call(f"PredictorGet{side}Handle", predictor, name.encode(), gives=Handle) for name in names]
