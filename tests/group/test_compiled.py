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


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_kernels_run_where_the_install_cannot_be_written(tmp_path, home_is_writable):
    package = tmp_path / "dokima"
    for name in ("group", "core"):
        shutil.copytree(
            Path(dokima.__file__).parent / name, package / name, ignore=lambda *_: ["__pycache__"]
        )
    (package / "__init__.py").touch()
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
