"""The modules of Paddle that Sampan stands in for, and the names in each."""

import importlib
from types import ModuleType
from typing import NoReturn

from sampan import _native, inference
from sampan.compat import fluid_inference


def not_provided(name: str) -> str:
    return f"Sampan, which is standing in for Paddle, does not provide {name}"


def _placeholders(module: str, *names: str) -> dict[str, object]:
    """Classes that clients import, derive from and test for, but make only to train or to compute eagerly."""

    def placeholder(name: str) -> type:
        def refuse(cls: type, *arguments: object, **options: object) -> NoReturn:
            raise NotImplementedError(f"{not_provided(f'{module}.{name}')}, which belongs to eager mode")

        return type(name, (), {"__module__": module, "__new__": refuse})

    return {name: placeholder(name) for name in names}


def _try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        raise ImportError(err_msg or f"{module_name} is needed here, but cannot be imported") from error


def _synchronize(device: object = None) -> None:
    """Every run has finished by the time that it returns."""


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
    "is_compiled_with_custom_device": lambda device_type: False,
    "is_compiled_with_rocm": _absent,
    "is_compiled_with_xpu": _absent,
}

_FLAGS: dict[str, object] = {"get_flags": _native.get_flags, "set_flags": _native.set_flags}

_FRAMEWORK: dict[str, object] = {
    **_FLAGS,
    "is_compiled_with_cuda": _absent,
    # The default of the release that we stand for. Clients choose by it which program file to look for.
    "use_pir_api": lambda: True,
}

_COMMIT = dict(line.split(": ") for line in inference.get_version().splitlines())["commit"]

_VERSION: dict[str, object] = {
    "full_version": _native.paddle_version,
    **dict(zip(("major", "minor", "patch"), _native.paddle_version.split("."), strict=True)),
    "commit": _COMMIT,
    **dict.fromkeys(("cuda", "cudnn"), lambda: "False"),  # Paddle's answer for a build without them.
}

MODULES: dict[str, dict[str, object]] = {
    "paddle": {
        "__git_commit__": _COMMIT,
        "__version__": _native.paddle_version,
        "disable_signal_handler": lambda: None,  # Sampan installs none.
        "enable_static": lambda: None,  # There is no other mode.
        "in_dynamic_mode": _absent,
        **_placeholders("paddle", "Tensor"),
        **_FLAGS,
        **_DEVICE,
    },
    **dict.fromkeys(("paddle.base", "paddle.base.framework", "paddle.framework"), _FRAMEWORK),
    **dict.fromkeys(("paddle.fluid", "paddle.fluid.framework"), _FRAMEWORK),
    **dict.fromkeys(
        ("paddle.base.core", "paddle.fluid.core", "paddle.framework.core"), fluid_inference.NAMES
    ),
    "paddle.device": {**_DEVICE, "synchronize": _synchronize},
    "paddle.device.cuda": {"device_count": lambda: 0, "synchronize": _synchronize},
    "paddle.distributed": {"get_rank": lambda group=None: 0, "get_world_size": lambda group=None: 1},
    "paddle.inference": {name: getattr(inference, name) for name in ("__all__", *inference.__all__)},
    "paddle.io": _placeholders(
        "paddle.io", "BatchSampler", "DataLoader", "Dataset", "DistributedBatchSampler", "Sampler"
    ),
    "paddle.nn": {},
    "paddle.nn.functional": {},
    "paddle.utils": {"try_import": _try_import},
    "paddle.version": _VERSION,
    "paddle.vision": {},
    "paddle.vision.transforms": _placeholders("paddle.vision.transforms", "ColorJitter", "Compose"),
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
