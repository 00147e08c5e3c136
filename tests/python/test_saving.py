"""What a save leaves on disk, when it works and when it does not."""

import contextlib
import errno
import os
import resource
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import sampan
from programs import Program, tensor_record
from sampan import core
from samples import DIGITS, floats

# These fork only to save and exit.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
every_layout = pytest.mark.parametrize("name", ["model.pdmodel", "fluid"])


def model(number, names=("a", "b/c"), size=2000):
    """Gives zeros, but only if its program and all its weights have the same number."""
    program = Program()
    y = program.op("scale", X=program.feed("x", [1]), bias=-float(number * len(names)))
    for name in names:
        y = program.op("elementwise_add", X=y, Y=program.weight(name, np.full(size, number, "float32")))
    program.fetch(y)
    return core.ProgramDesc(program.program_bytes()), program.weights


def assert_is_whole(path):
    assert not sampan.load(path, optimize=False).run({"x": floats(0)})[0].any()


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def start(action):
    """Calls `action` in a child, whose exit status is 0 or the errno that it raised."""
    if (child := os.fork()) != 0:
        return child
    status = 255
    try:
        action()
        status = 0
    except OSError as error:
        status = error.errno
    finally:
        os._exit(status)


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def test_a_fluid_folder_has_a_file_for_each_weight_and_keeps_the_users(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "notes").write_text("mine")
    core.save_model(*model(1), tmp_path)
    program, weights = model(2)
    assert core.save_model(program, weights, tmp_path) == tmp_path / "__model__"
    records = {name: tensor_record(array) for name, array in weights.items()}
    others = {"__model__": program.serialize_to_string(), "b": False, "b/notes": b"mine"}
    assert contents(tmp_path) == records | others


def test_a_fluid_folder_with_combined_weights_stays_so(tmp_path):
    (tmp_path / "__params__").write_bytes(tensor_record(floats(7)))
    core.save_model(*model(2), tmp_path)
    assert set(contents(tmp_path)) == {"__model__", "__params__"}
    assert_is_whole(tmp_path)


def test_a_weight_replaces_neither_another_kind_of_file_nor_a_folder(tmp_path):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "data").mkdir()
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="notes', which is not a weights file"):
        core.save_model(*model(1, ["notes"]), tmp_path)
    with pytest.raises(IsADirectoryError):
        core.save_model(*model(1, ["data"]), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["../x", "a/../../x", "{folder}/x", "./__model__", "params"])
def test_a_name_that_is_no_file_of_its_own_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match="weight"):
        core.save_model(*model(1, [name.format(folder=tmp_path)]), tmp_path / "fluid")
    assert not contents(tmp_path)


def test_weights_must_fit_the_program(tmp_path):
    program, weights = model(1)
    with pytest.raises(ValueError, match="weight 'b/c': it has no value"):
        core.save_model(program, {"a": weights["a"]}, tmp_path / "m.pdmodel")
    with pytest.raises(ValueError, match=r"weight 'a': .* float32 \[2000\], but its value is float32 \[1\]"):
        core.save_model(program, weights | {"a": floats(1)}, tmp_path / "m.pdmodel")
    with pytest.raises(ValueError, match=r"ends in \.pdmodel or \.json"):
        core.save_model(program, weights, tmp_path / "m.onnx")
    assert not contents(tmp_path)


def test_bfloat16_is_saved_from_its_bits(tmp_path):
    program, _ = model(1, ["a"], size=2)
    program.block(0).find_var("a").set_dtype(core.VarDesc.VarType.BF16)
    bits = np.array([0x3F80, 0xC000], "uint16")
    _, weights = core.read_model(core.save_model(program, {"a": bits}, tmp_path / "m.pdmodel"))
    np.testing.assert_array_equal(weights["a"], bits, strict=True)


def test_the_weights_of_a_program_beside_it_are_shared_but_not_changed(tmp_path):
    for suffix in (".json", ".pdiparams"):
        (tmp_path / f"m{suffix}").write_bytes((DIGITS / f"inference{suffix}").read_bytes())
    core.save_model(*core.read_model(tmp_path), tmp_path / "m.pdmodel")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"would change the weights of '.*m\.json'"):
        core.save_model(*model(1), tmp_path / "m.pdmodel")
    assert contents(tmp_path) == before


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = core.save_model(*model(1), tmp_path / "m.pdmodel")
    path.chmod(0o600)
    core.save_model(*model(2), path)
    assert path.stat().st_mode & 0o777 == 0o600


@every_layout
def test_a_missing_folder(name, tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        core.save_model(*model(1), tmp_path / "missing" / name)


@every_layout
@pytest.mark.parametrize("is_first", [True, False])
def test_a_size_limit_changes_nothing(name, is_first, tmp_path):
    if not is_first:
        core.save_model(*model(1), tmp_path / name)
    before = contents(tmp_path)

    def save():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        core.save_model(*model(2), tmp_path / name)

    assert status_of(start(save)) == errno.EFBIG
    assert contents(tmp_path) == before


@pytest.mark.parametrize("read_only", [".", "b"])
def test_a_read_only_folder_changes_nothing(read_only):
    """With the subfolder, the failure comes after other files have been swapped."""
    second = model(2)

    def attempt():
        if os.geteuid() == 0:  # Permissions do not bind root.
            os.setuid(65534)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            core.save_model(*model(1), folder)
            before = contents(folder)
            (folder / read_only).chmod(0o555)
            with pytest.raises(PermissionError):
                core.save_model(*second, folder)
            assert contents(folder) == before

    assert status_of(start(attempt)) == 0


@every_layout
def test_of_several_writers_one_wins(name, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        for _ in range(5):
            list(pool.map(lambda number: core.save_model(*model(number), tmp_path / name), range(4)))
            assert_is_whole(tmp_path / name)
    assert not list(tmp_path.rglob(".*"))


@every_layout
def test_a_kill_never_mixes_two_models(name, tmp_path):
    models = [model(number, [f"w{index}" for index in range(8)]) for number in range(2)]

    def keep_saving():
        while True:
            for each in models:
                core.save_model(*each, tmp_path / name)

    for delay in np.linspace(0.001, 0.05, 20):
        core.save_model(*models[1], tmp_path / name)
        assert not list(tmp_path.rglob(".*"))
        child = start(keep_saving)
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        assert status_of(child) == -signal.SIGKILL
        with contextlib.suppress(FileNotFoundError):  # The program is absent while the weights are swapped.
            assert_is_whole(tmp_path / name)
