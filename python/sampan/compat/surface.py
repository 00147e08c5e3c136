"""The modules of Paddle that Sampan stands in for, and the names in each."""

from sampan import _native, inference


def _absent() -> bool:
    return False


def _get_device() -> str:
    return "cpu"


def _set_device(device: str) -> None:
    if device != "cpu":
        raise ValueError(f"Sampan has only the device 'cpu', but {device!r} was asked for")


_DEVICE: dict[str, object] = {
    "get_device": _get_device,
    "set_device": _set_device,
    "is_compiled_with_cuda": _absent,
    "is_compiled_with_rocm": _absent,
    "is_compiled_with_xpu": _absent,
}

_FLAGS: dict[str, object] = {"get_flags": _native.get_flags, "set_flags": _native.set_flags}

MODULES: dict[str, dict[str, object]] = {
    "paddle": {
        "__version__": _native.paddle_version,
        "enable_static": lambda: None,  # There is no other mode.
        "in_dynamic_mode": _absent,
        **_FLAGS,
        **_DEVICE,
    },
    **dict.fromkeys(("paddle.base", "paddle.base.framework", "paddle.framework"), _FLAGS),
    **dict.fromkeys(("paddle.fluid", "paddle.fluid.framework"), _FLAGS),
    "paddle.device": _DEVICE,
    "paddle.device.cuda": {"device_count": lambda: 0},
    "paddle.distributed": {"get_rank": lambda group=None: 0, "get_world_size": lambda group=None: 1},
    "paddle.inference": {name: getattr(inference, name) for name in inference.__all__},
}

# Modules that have the public names of one of Sampan's, which is imported only when they are.
MIRRORS: dict[str, str] = {
    "paddle.base": "sampan.static",
    "paddle.base.core": "sampan.core",
    "paddle.base.executor": "sampan.static",
    "paddle.base.framework": "sampan.static",
    "paddle.fluid": "sampan.static",
    "paddle.fluid.core": "sampan.core",
    "paddle.fluid.executor": "sampan.static",
    "paddle.fluid.framework": "sampan.static",
    "paddle.fluid.io": "sampan.static.fluid_io",
    "paddle.framework": "sampan.static",
    "paddle.framework.core": "sampan.core",
    "paddle.static": "sampan.static",
    "paddle.static.io": "sampan.static.io",
}

# Names that are taken from a module of Sampan's when they are first used.
DEFERRED: dict[str, str] = {
    f"paddle.{place}": "sampan.core" for place in ("CPUPlace", "CUDAPinnedPlace", "CUDAPlace", "XPUPlace")
}
