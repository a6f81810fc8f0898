import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dokima

_USE_A_KERNEL = (
    "import numpy as np; from dokima.group.union_find import joined; "
    "print(joined(np.arange(3), np.array([2]), np.array([1])))"
)


def copy_of_package(folder):
    package = folder / "dokima"
    for name in ("group", "core"):
        shutil.copytree(
            Path(dokima.__file__).parent / name, package / name, ignore=lambda *_: ["__pycache__"]
        )
    (package / "__init__.py").touch()
    return package


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_kernels_run_where_the_install_cannot_be_written(tmp_path, home_is_writable):
    package = copy_of_package(tmp_path)
    # A file where a folder should be stops even root from writing.
    (package / "group/__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if home_is_writable else home.touch()
    env = {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}

    done = subprocess.run(
        [sys.executable, "-c", _USE_A_KERNEL], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.stdout == "[0 1 1]\n", done.stderr
    assert any(home.rglob("*.nbc")) is home_is_writable


def test_a_kernel_is_compiled_again_when_a_step_in_another_file_changes(tmp_path):
    package = copy_of_package(tmp_path)
    header = "from dokima.group.compiled import kernel, step\n"
    (package / "group/caller.py").write_text(
        f"{header}from dokima.group.callee import value\n@kernel\ndef ask():\n    return value()\n"
    )
    for number in (1, 22):
        (package / "group/callee.py").write_text(f"{header}@step\ndef value():\n    return {number}\n")
        command = [sys.executable, "-c", "from dokima.group.caller import ask; print(ask())"]
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        assert subprocess.check_output(command, cwd=tmp_path, env=env, text=True) == f"{number}\n"
        assert any((tmp_path / "kernels").rglob("*.nbc"))
