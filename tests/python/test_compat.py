"""`sampan.compat`. Each case has an interpreter of its own, in which a decoy Paddle is installed."""

import pytest

from samples import DIGITS, run_python

CLIENT = f"""
import numpy as np
import paddle
from paddle import inference

def classify():
    paddle.enable_static()
    predictor = inference.create_predictor(inference.Config({str(DIGITS)!r}, "inference"))
    predictor.get_input_handle("image").copy_from_cpu(np.load({str(DIGITS / "sample.npy")!r}))
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu().argmax(1).tolist()
"""
CLASSES = "[2, 0, 7, 5]"


@pytest.fixture
def python(tmp_path):
    site = tmp_path / "site"
    (site / "paddle").mkdir(parents=True)
    (site / "paddle" / "__init__.py").write_text("decoy = True")
    (site / "paddle" / "jit.py").write_text("")
    return lambda *arguments: run_python(*arguments, path=[site], cwd=tmp_path)


@pytest.fixture
def installed(python):
    return lambda code: python("-c", f"import sampan.compat; sampan.compat.install()\n{code}")


def printed(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_paddle_is_replaced_only_on_request(python):
    assert printed(python("-c", "import sampan.compat, paddle; print(paddle.decoy)")) == "True"


def test_a_client_runs_after_install(installed):
    assert printed(installed(CLIENT + "print(classify())")) == CLASSES


def test_install_is_lazy_and_may_be_repeated(installed):
    code = """
import importlib.util, sys
assert importlib.util.find_spec("paddle").origin == "sampan.compat"
print("paddle" in sys.modules)
import paddle
sampan.compat.install()
print("paddle.device" in sys.modules)
"""
    assert printed(installed(code)).split() == ["False", "False"]


def test_install_refuses_to_mix_with_an_imported_paddle(python):
    result = python("-c", "import paddle, sampan.compat; sampan.compat.install()")
    assert "RuntimeError: sampan.compat.install() must come before" in result.stderr


def test_answers_the_usual_probes(installed):
    code = """
import paddle, paddle.distributed as dist
from paddle.inference import Config
assert Config is sampan.inference.Config
major, minor, patch = map(int, paddle.__version__.split("."))
paddle.device.set_device("cpu")
print(major, paddle.get_device(), paddle.is_compiled_with_cuda(), paddle.device.is_compiled_with_rocm(),
      paddle.device.cuda.device_count(), dist.get_rank(), hasattr(paddle, "to_tensor"))
"""
    assert printed(installed(code)) == "3 cpu False False 0 0 False"


def test_has_what_ocr_and_detection_clients_import(installed):
    code = """
import paddle, paddle.nn.functional, paddle.version as version
from paddle.io import BatchSampler, DataLoader, Dataset, DistributedBatchSampler, Sampler
from paddle.utils import try_import
from paddle.vision.transforms import ColorJitter, Compose
paddle.device.synchronize(device="cpu")
assert version.full_version == paddle.__version__ and version.commit == paddle.__git_commit__
print(isinstance(try_import("numpy").ones(1), paddle.Tensor), version.major, repr(version.cuda()),
      paddle.framework.use_pir_api(), paddle.fluid.is_compiled_with_cuda())
try_import("absent")
"""
    result = installed(code)
    assert result.stdout == "False 3 'False' True False\n"
    assert result.stderr.splitlines()[-1].startswith("ImportError: absent")


@pytest.mark.parametrize(
    ("code", "error", "name"),
    [
        ("import paddle; paddle.to_tensor", "AttributeError", "paddle.to_tensor"),
        ("import paddle; paddle.device.Stream", "AttributeError", "paddle.device.Stream"),
        ("import paddle.jit.api", "ModuleNotFoundError", "paddle.jit"),
        ("from paddle import jit", "ModuleNotFoundError", "paddle.jit"),
        ("from paddle.nn import Layer", "ModuleNotFoundError", "paddle.nn.Layer"),
        (
            "from paddle.nn import functional as F; F.softmax",
            "AttributeError",
            "paddle.nn.functional.softmax",
        ),
        ("import paddle; paddle.Tensor([1])", "NotImplementedError", "paddle.Tensor"),
        (
            "from paddle import io\nclass Own(io.Dataset): ...\nOwn()",
            "NotImplementedError",
            "paddle.io.Dataset",
        ),
    ],
)
def test_any_other_name_is_a_clear_error(installed, code, error, name):
    last_line = installed(code).stderr.splitlines()[-1]
    assert last_line.startswith(f"{error}: Sampan, which is standing in for Paddle, does not provide {name}")


def test_runs_a_script_as_python_would(python, tmp_path):
    folder = tmp_path / "app"
    folder.mkdir()
    (folder / "client.py").write_text(CLIENT)
    (folder / "main.py").write_text(
        "import sys, client; print(__name__, sys.argv, client.classify()); exit(3)"
    )
    arguments = ["app/main.py", "-m", "--help", "--", "a b"]
    result = python("-m", "sampan.compat", *arguments)
    assert (result.returncode, result.stdout) == (3, f"__main__ {arguments} {CLASSES}\n")


def test_runs_a_module(python, tmp_path):
    (tmp_path / "client.py").write_text(CLIENT + "import sys; print(__name__, sys.argv[1:], classify())")
    assert printed(python("-m", "sampan.compat", "-m", "client", "-x")) == f"__main__ ['-x'] {CLASSES}"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_reaches_multiprocessing_children(python, tmp_path, method):
    main = f"""
if __name__ == "__main__":
    import concurrent.futures, multiprocessing
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context({method!r})) as pool:
        print(pool.submit(classify).result())
"""
    (tmp_path / "main.py").write_text(CLIENT + main)
    assert printed(python("-m", "sampan.compat", "main.py")) == CLASSES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "name a script"), (["absent.py"], "absent.py"), (["-m", "absent"], "absent")],
)
def test_a_missing_program_is_an_error_without_a_traceback(python, arguments, message):
    result = python("-m", "sampan.compat", *arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
