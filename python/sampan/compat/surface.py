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

MODULES: dict[str, dict[str, object]] = {
    "paddle": {
        "__version__": _native.paddle_version,
        "enable_static": lambda: None,  # There is no other mode.
        "in_dynamic_mode": _absent,
        **_DEVICE,
    },
    "paddle.device": _DEVICE,
    "paddle.device.cuda": {"device_count": lambda: 0},
    "paddle.distributed": {"get_rank": lambda group=None: 0, "get_world_size": lambda group=None: 1},
    "paddle.inference": {name: getattr(inference, name) for name in inference.__all__},
}
